"""The arguments that name a client and one of its settings files."""

import argparse

from stepcheck.errors import InputError, choose_from
from stepcheck.hooks.install.clients import CLIENTS, Client, Scope

CLIENT_HELP = f"one of: {', '.join(CLIENTS)}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", metavar="CLIENT", help=CLIENT_HELP)
    scopes = parser.add_mutually_exclusive_group()
    scopes.add_argument("--user", action="store_true", help="the user's settings, for all projects")
    scopes.add_argument("--local", action="store_true", help="Claude Code's settings.local.json")
    parser.add_argument("--dry-run", action="store_true", help="show the change and write nothing")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def client_named(name: str) -> Client:
    if name not in CLIENTS:
        raise InputError(f"there is no client `{name}`", choose_from(name, list(CLIENTS)))
    return CLIENTS[name]


def scope_of(arguments: argparse.Namespace) -> Scope:
    return Scope.USER if arguments.user else Scope.LOCAL if arguments.local else Scope.PROJECT
