import shutil
import subprocess

import pytest
from command import assert_success
from experiment import ROOT, Experiment

from onevoice.core.extras import has_extra
from onevoice.pipeline.config_sources import format_yaml, parse_yaml


def test_generic_submit_command_gets_grouped_jobs_with_resources(completed_run, tmp_path):
    submit = tmp_path / "submit.sh"
    submit.write_text(f'echo "$1 $2 $3" >> {tmp_path}/submitted; sh "$4" > /dev/null 2>&1; echo 1')
    experiment = Experiment(tmp_path / "run", completed_run.corpus, "wiener")
    command = f"sh {submit} {{threads}} {{resources.mem_mb}} {{resources.runtime}}"
    experiment.run_pipeline(
        "--profile", "generic", "--", "--cluster-generic-submit-cmd", command, "--seconds-between-status-checks", "1"
    )
    assert experiment.read_rows() == [row for row in completed_run.read_rows() if row["method"] == "wiener"]
    requests = [list(map(int, line.split())) for line in (tmp_path / "submitted").read_text().splitlines()]
    assert len(requests) == 3  # both speakers' models, and then each one's three jobs
    assert all(1 <= threads <= 2 and memory >= 1000 and minutes >= 5 for threads, memory, minutes in requests)


def test_job_that_the_scheduler_kills_is_retried(completed_run, tmp_path):
    kill_once = f"if mkdir {tmp_path}/killed; then timeout -s KILL 0.5 sh $1; else sh $1; fi"
    (tmp_path / "submit.sh").write_text(f"({kill_once}) > /dev/null 2>&1 &\necho 1")
    experiment = Experiment(tmp_path / "run", completed_run.corpus, "noisy")
    options = ["--cluster-generic-submit-cmd", f"sh {tmp_path}/submit.sh", "--seconds-between-status-checks", "1"]
    result = experiment.try_run("--speakers", "1", "--profile", "generic", "--", *options, "--latency-wait", "1")
    assert "stopped responding" in assert_success(result).stderr
    assert len(experiment.read_rows()) == 4


def test_training_requests_a_gpu_when_configured(experiment):
    pytest.importorskip("torch", reason="the neural extra is not installed")
    experiment.methods = "neural"
    for count in (0, 1):
        result = assert_success(experiment.try_run("--set", f"gpus={count}", "--", "-n", "--verbose"))
        assert ("gpu=1" in result.stdout + result.stderr) == bool(count)


def is_slurm_running():
    return (
        shutil.which("scontrol")
        and subprocess.run(["scontrol", "ping"], capture_output=True, check=False).returncode == 0
    )


def test_demo_through_slurm_gives_the_tables_of_a_local_run(tmp_path):
    if not (has_extra("slurm") and is_slurm_running()):
        pytest.skip("this needs the slurm extra and a running Slurm; .ci/run starts one")
    profile = parse_yaml((ROOT / "profiles/slurm/config.yaml").read_text())
    profile |= {
        "slurm-no-account": True,
        "slurm-status-command": "squeue",
        "slurm-init-seconds-before-status-checks": 2,
    }
    (tmp_path / "profile").mkdir()
    (tmp_path / "profile/config.yaml").write_text(format_yaml(profile | {"seconds-between-status-checks": 2}))
    local, remote = (Experiment(tmp_path / name, None, "lsa,mdp") for name in ("local", "remote"))
    assert local.run_pipeline() == remote.run_pipeline("--profile", tmp_path / "profile")
    assert remote.read_tables() == local.read_tables()
    assert "synthetic" in remote.printed
    directories = subprocess.check_output(["squeue", "--states=COMPLETED", "--format=%Z"], text=True).splitlines()
    assert directories.count(str(remote.directory)) == 5  # the corpus, four models in threes, and each speaker's stages
