# docs/clusters.md has the measurements behind the resources. Each retry gets as much again.
from_rule, for_part = pipeline.inputs.from_rule, pipeline.inputs.for_part
request_memory, request_minutes = pipeline.inputs.request_memory, pipeline.inputs.request_minutes


def get_output(rule_name):
    return directory(f"work/{rule_name}/{{speaker,[^/]+}}/{{key,[0-9a-f]{{16}}}}")


def get_log(rule_name):
    return f"work/logs/{rule_name}/{{speaker}}-{{key}}.log"


def get_benchmark(rule_name):
    return f"work/logs/{rule_name}/{{speaker}}-{{key}}.tsv"
