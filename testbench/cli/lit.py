"""`testbench lit`."""

from typer import Context, Exit

# lit parses its own flags, --help among them.
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def lit(context: Context) -> None:
    """Run lit tests. It takes lit's own flags, and --toolchain and --update."""
    from testbench.lit.main import main

    raise Exit(main(context.args))
