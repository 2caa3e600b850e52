"""The generated gate, as a target for `ess conform run`."""

from gate import enter

from ess.target import CommandResult, Implementation, Target


class Gate(Target):
    implementation = Implementation("gate", "1")

    def begin_scenario(self, scenario):
        """It keeps no state."""

    def execute_command(self, request):
        outcome = enter(**request.input)
        return CommandResult(outcome, error="ride.gate.TooShort" if outcome == "too-short" else None)
