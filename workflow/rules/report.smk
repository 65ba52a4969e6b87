# The results. Each rule writes its part of the run's directory in the main process, and then a manifest of its files.
RUN_DIRECTORY = pipeline.plan.run_directory


localrules:
    run_record,
    audio,
    intermediates,
    tables,
    figures,
    report,
    link_latest,
    latest_file,
    latest_directory,


rule run_record:
    """Record the resolved configuration, the versions and the cache that the run uses."""
    input:
        for_part("run_record"),
    output:
        config=f"{RUN_DIRECTORY}/config.yaml",
        manifest=f"{RUN_DIRECTORY}/.manifests/run_record.json",
    log:
        "work/logs/run_record.log",
    run:
        pipeline.write_part("run_record")


rule audio:
    """Link one method's estimates into audio/<method>/."""
    input:
        estimates=for_part("audio-{key}"),
    output:
        manifest=f"{RUN_DIRECTORY}/.manifests/audio-{{key}}.json",
    log:
        "work/logs/audio/{key}.log",
    run:
        pipeline.write_part(f"audio-{wildcards.key}")


rule intermediates:
    """Link every stage's directory into stages/, and write the speaker files and the network file."""
    input:
        stages=for_part("intermediates"),
    output:
        manifest=f"{RUN_DIRECTORY}/.manifests/intermediates.json",
    log:
        "work/logs/intermediates.log",
    run:
        pipeline.write_part("intermediates")


rule tables:
    """Write the scores, their means and differences, the tables for papers, and the verification results."""
    input:
        measurements=for_part("tables"),
    output:
        scores=report(f"{RUN_DIRECTORY}/scores.csv", category="Scores"),
        summary=report(f"{RUN_DIRECTORY}/summary.csv", category="Scores"),
        overall=report(f"{RUN_DIRECTORY}/overall.csv", category="Scores"),
        manifest=f"{RUN_DIRECTORY}/.manifests/tables.json",
    log:
        "work/logs/tables.log",
    run:
        pipeline.write_part("tables")


rule figures:
    """Plot the curves and the spectrograms into figures/."""
    input:
        tables=for_part("figures", "tables"),
        audio=for_part("figures", "audio"),
    output:
        manifest=f"{RUN_DIRECTORY}/.manifests/figures.json",
    log:
        "work/logs/figures.log",
    run:
        pipeline.write_part("figures")


rule report:
    """Write the page with the tables, the figures and the players."""
    input:
        tables=for_part("report", "tables"),
        figures=for_part("report", "figures"),
        audio=for_part("report", "audio"),
    output:
        page=report(f"{RUN_DIRECTORY}/report.html", category="Report"),
        manifest=f"{RUN_DIRECTORY}/.manifests/report.json",
    log:
        "work/logs/report.log",
    run:
        pipeline.write_part("report")


rule link_latest:
    """Point results/latest at this run, once a requested result is in it."""
    input:
        parts=pipeline.inputs.list_target_parts,
    output:
        marker=touch("work/latest/{path}.linked"),
    log:
        "work/logs/latest/{path}.log",
    run:
        pipeline.link_latest()


# These two have no action. Snakemake would delete their outputs before one, through the link, from an earlier run.
rule latest_file:
    """Provide a file of the results as a target."""
    input:
        marker="work/latest/{path}.linked",
    output:
        "results/latest/{path}",
    wildcard_constraints:
        path=r"(scores|summary|overall|speakers|differences)\.csv|report\.html|config\.yaml|network\.npz"
        r"|(tables|figures|speakers|verification)/[^/]+",


rule latest_directory:
    """Provide a directory of the results as a target."""
    input:
        marker="work/latest/{path}.linked",
    output:
        directory("results/latest/{path}"),
    wildcard_constraints:
        path=r"tables|figures|speakers|verification|stages|(variants/[^/]+/)?(test/)?audio(/[^/]+)?",
