# One job measures all estimates of a speaker's mixtures. A sweep's estimates are computed in it, in memory.


rule score:
    """Compute BSS Eval, the SNRs and STOI."""
    group:
        "enhance"
    input:
        estimates=from_rule(),
        earlier_scores=pipeline.inputs.list_cached_scores,
    output:
        get_output("score"),
    log:
        get_log("score"),
    benchmark:
        get_benchmark("score")
    resources:
        mem_mb=request_memory(1000, copies=6),
        runtime=request_minutes(5, real_time_factor=0.25),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule keywords:
    """Measure CHiME's keyword accuracy."""
    group:
        "enhance"
    input:
        estimates=from_rule(),
        earlier_scores=pipeline.inputs.list_cached_scores,
    output:
        get_output("keywords"),
    log:
        get_log("keywords"),
    benchmark:
        get_benchmark("keywords")
    resources:
        mem_mb=request_memory(1000, copies=6),
        runtime=request_minutes(5, real_time_factor=0.5),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule pesq:
    """Compute PESQ."""
    group:
        "enhance"
    input:
        estimates=from_rule(),
        earlier_scores=pipeline.inputs.list_cached_scores,
    output:
        get_output("pesq"),
    log:
        get_log("pesq"),
    benchmark:
        get_benchmark("pesq")
    resources:
        mem_mb=request_memory(1000, copies=6),
        runtime=request_minutes(5, real_time_factor=0.25),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule wer:
    """Compute the word error rate of Whisper."""
    input:
        estimates=from_rule(),
        earlier_scores=pipeline.inputs.list_cached_scores,
    output:
        get_output("wer"),
    log:
        get_log("wer"),
    benchmark:
        get_benchmark("wer")
    resources:
        mem_mb=request_memory(4000, copies=6),
        runtime=request_minutes(10, real_time_factor=3),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)
