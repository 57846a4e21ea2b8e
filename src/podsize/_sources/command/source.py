"""A command as a source. Every run imports this, so what runs one is imported on use."""

import os

from podsize._sources.source import RenderOptions, Source, SourceRef


class CommandRef(SourceRef, frozen=True):
    policy_file: str
    """The command starts in this file's folder."""
    command: tuple[str, ...]
    options: RenderOptions

    def read(self) -> Source:
        from podsize._sources.command.running import printed_by

        return printed_by(self.policy_file, self.command, self.options)

    def inputs(self) -> set[str]:
        """Only the paths among its arguments are known."""
        checkout, folder = self.options.checkout, os.path.dirname(self.policy_file)
        names = (argument.rpartition("=")[2] for argument in self.command)
        paths = filter(checkout.holds, (os.path.join(folder, name) for name in names if name))
        files = (
            file
            for path in filter(checkout.exists, paths)
            for file in (checkout.files_below(path) if checkout.is_folder(path) else [path])
        )
        return set(map(checkout.resolved, files))


def names_command(path: str, options: RenderOptions) -> bool:
    return options.command is not None and path == options.command[0]


def command_in(policy_file: str, options: RenderOptions) -> CommandRef:
    assert options.command
    return CommandRef(policy_file, options.command[1], options)
