# Audio that is not in a corpus. Other recordings enter a job through its key, and are no rule's input.


rule demo:
    """Make the synthetic demo corpus."""
    input:
        from_rule(),  # no files, but it marks a damaged corpus for rebuilding
    output:
        get_output("demo"),
    log:
        get_log("demo"),
    benchmark:
        get_benchmark("demo")
    resources:
        mem_mb=request_memory(1000),
        runtime=request_minutes(5),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule system:
    """Copy another system's output for one speaker, after checking it for a delay."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
    output:
        get_output("system"),
    log:
        get_log("system"),
    benchmark:
        get_benchmark("system")
    resources:
        mem_mb=request_memory(500, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)
