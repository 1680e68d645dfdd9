"""`python -m rbuild`."""

from rbuild.cli.main import main

main()
