from ess.cli import main

main(prog_name="ess")
