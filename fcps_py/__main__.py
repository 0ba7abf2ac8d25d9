from fcps_py.cli import main

main(prog_name="fcps-py")
