# The speaker verification experiment: two jobs for each system.


rule verifier:
    """Train a verification system."""
    input:
        corpus=from_rule("demo"),
    output:
        get_output("verifier"),
    log:
        get_log("verifier"),
    benchmark:
        get_benchmark("verifier")
    resources:
        mem_mb=request_memory(1500),
        runtime=request_minutes(10, real_time_factor=2),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule trials:
    """Score the trials with it."""
    input:
        corpus=from_rule("demo"),
        verifier=from_rule("verifier"),
    output:
        get_output("trials"),
    log:
        get_log("trials"),
    benchmark:
        get_benchmark("trials")
    resources:
        mem_mb=request_memory(1000),
        runtime=request_minutes(5, real_time_factor=0.25),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)
