"""The context of a running job: its node, its inputs and its output directory."""

from dataclasses import dataclass, field
from pathlib import Path

from onevoice.pipeline.plan import Node, Plan


@dataclass
class Job:
    plan: Plan
    key: str
    directory: Path  # temporary until the job has succeeded
    subject: str = ""  # the file being processed, for the error message
    outputs: list[str] = field(default_factory=list)

    @property
    def node(self) -> Node:
        return self.plan.nodes[self.key]

    def get_input(self, name: str) -> Node:
        """Return the node of the input `name`."""
        return self.plan.nodes[self.node.inputs[name]]

    def set_subject(self, subject: object) -> None:
        """Record and log `subject`, the file being processed."""
        self.subject = str(subject)
        print(subject)

    def add_output(self, name: str) -> Path:
        """Register the output file `name`, and return the path to write it to."""
        self.outputs.append(name)
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        return self.directory / name
