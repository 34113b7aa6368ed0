"""`python -m equichain`."""

from equichain.cli.main import main

main()
