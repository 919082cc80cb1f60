from medoidal.cli import main

main(prog_name="medoidal")
