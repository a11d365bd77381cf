from bcs_symbolic.cli import main

main()
