# The models that are trained on clean speech: one job for each speaker, or one for the corpus.


rule seat:
    """Estimate the speaker's TDOA."""
    group:
        "learn"
    input:
        corpus=from_rule("demo"),
    output:
        get_output("seat"),
    log:
        get_log("seat"),
    benchmark:
        get_benchmark("seat")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule gmm:
    """Train the GMM of the speaker's spectral amplitudes (equation 7)."""
    group:
        "learn"
    input:
        corpus=from_rule("demo"),
    output:
        get_output("gmm"),
    log:
        get_log("gmm"),
    benchmark:
        get_benchmark("gmm")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule exemplars:
    """Select the amplitude spectra that condition the pretrained network."""
    group:
        "learn"
    input:
        corpus=from_rule("demo"),
    output:
        get_output("exemplars"),
    log:
        get_log("exemplars"),
    benchmark:
        get_benchmark("exemplars")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule voice:
    """Estimate the speaker's source positions and NMF bases, for spatial."""
    group:
        "learn"
    input:
        corpus=from_rule("demo"),
    output:
        get_output("voice"),
    log:
        get_log("voice"),
    benchmark:
        get_benchmark("voice")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule profile:
    """Estimate the speaker's RTFs, mean spectrum and pitch histogram, for neural."""
    group:
        "learn"
    input:
        corpus=from_rule("demo"),
    output:
        get_output("profile"),
    log:
        get_log("profile"),
    benchmark:
        get_benchmark("profile")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule voiceprint:
    """Train the speaker's model for identification."""
    group:
        "learn"
    input:
        corpus=from_rule("demo"),
    output:
        get_output("voiceprint"),
    log:
        get_log("voiceprint"),
    benchmark:
        get_benchmark("voiceprint")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule network:
    """Train the network of neural on the corpus's speech and noise."""
    input:
        corpus=from_rule("demo"),
    output:
        get_output("network"),
    log:
        get_log("network"),
    benchmark:
        get_benchmark("network")
    threads: 2
    resources:
        mem_mb=request_memory(2500),
        runtime=request_minutes(120),
        **({"gpu": pipeline.plan.config["gpus"]} if pipeline.plan.config["gpus"] else {}),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)
