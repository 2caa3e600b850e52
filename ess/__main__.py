from ess.cli import run

run()
