# One job for each speaker and split. Equation numbers are those of Mowlaee and Saeidi (2013).


rule noisy:
    """Copy the mixture's first channel, as the baseline."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
    output:
        get_output("noisy"),
    log:
        get_log("noisy"),
    benchmark:
        get_benchmark("noisy")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule align:
    """Estimate the TDOA by GCC-PHAT, and align the right channel with the left."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
        seat=from_rule("seat"),
    output:
        get_output("align"),
    log:
        get_log("align"),
    benchmark:
        get_benchmark("align")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule beamformer:
    """Delay and sum."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
        align=from_rule("align"),
    output:
        get_output("beamformer"),
    log:
        get_log("beamformer"),
    benchmark:
        get_benchmark("beamformer")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule wiener:
    """Apply the coherence postfilter (equation 3)."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
        align=from_rule("align"),
    output:
        get_output("wiener"),
    log:
        get_log("wiener"),
    benchmark:
        get_benchmark("wiener")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule noise:
    """Track the stationary noise."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
        wiener=from_rule("wiener"),
    output:
        get_output("noise"),
    log:
        get_log("noise"),
    benchmark:
        get_benchmark("noise")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule stsa:
    """Apply the MMSE short-time spectral amplitude estimator."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
        wiener=from_rule("wiener"),
        noise=from_rule("noise"),
    output:
        get_output("stsa"),
    log:
        get_log("stsa"),
    benchmark:
        get_benchmark("stsa")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule lsa:
    """Apply the MMSE log-spectral amplitude estimator (equations 4 and 5)."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
        wiener=from_rule("wiener"),
        noise=from_rule("noise"),
    output:
        get_output("lsa"),
    log:
        get_log("lsa"),
    benchmark:
        get_benchmark("lsa")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule mdp:
    """Apply the model-driven postfilter (equations 6 and 8 to 11)."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
        wiener=from_rule("wiener"),
        noise=from_rule("noise"),
        lsa=from_rule("lsa"),
        gmm=from_rule("gmm"),
    output:
        get_output("mdp"),
    log:
        get_log("mdp"),
    benchmark:
        get_benchmark("mdp")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.05),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule pretrained:
    """Run the pretrained network."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
        exemplars=from_rule("exemplars"),
    output:
        get_output("pretrained"),
    log:
        get_log("pretrained"),
    benchmark:
        get_benchmark("pretrained")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.25),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule spatial:
    """Refine the network's estimate with the spatial model of the microphones."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
        pretrained=from_rule("pretrained"),
        exemplars=from_rule("exemplars"),
        voice=from_rule("voice"),
    output:
        get_output("spatial"),
    log:
        get_log("spatial"),
    benchmark:
        get_benchmark("spatial")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.5),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)


rule neural:
    """Run the MVDR beamformer and the network that was trained on this corpus."""
    group:
        "enhance"
    input:
        corpus=from_rule("demo"),
        profile=from_rule("profile"),
        network=from_rule("network"),
    output:
        get_output("neural"),
    log:
        get_log("neural"),
    benchmark:
        get_benchmark("neural")
    resources:
        mem_mb=request_memory(1000, copies=4),
        runtime=request_minutes(5, real_time_factor=0.25),
    run:
        pipeline.run_job(wildcards.key, threads, bench_record)
