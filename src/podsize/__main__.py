"""The entry point of the command."""

import gc


def main() -> None:
    # Collecting garbage during the imports would take a fiftieth of a short run.
    gc.disable()
    from podsize._cli import main as cli

    cli.main()


if __name__ == "__main__":
    main()
