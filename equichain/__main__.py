"""`python -m equichain`."""

from equichain.cli.main import main

if __name__ == "__main__":
    main()
