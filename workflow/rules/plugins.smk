# A plug-in's stages and metrics get generated rules.
for plugin_stage, plugin_scope in pipeline.plugin_scopes.items():

    rule:
        name:
            plugin_stage
        group:
            {"utterance": "enhance", "speaker": "learn"}.get(plugin_scope)
        input:
            stages=from_rule(),
            earlier_scores=pipeline.inputs.list_cached_scores,
        output:
            get_output(plugin_stage),
        log:
            get_log(plugin_stage),
        benchmark:
            get_benchmark(plugin_stage)
        threads: 2 if plugin_scope == "corpus" else 1
        resources:
            mem_mb=request_memory(2500 if plugin_scope == "corpus" else 1000, copies=4),
            runtime=request_minutes(120 if plugin_scope == "corpus" else 5, real_time_factor=1),
        run:
            pipeline.run_job(wildcards.key, threads, bench_record)
