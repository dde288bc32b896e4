"""Runs mfgan as a user would, and sees what that does to the files."""

from mfgan_ros.cli import main


def run(*arguments):
    return main(list(map(str, arguments)))


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
