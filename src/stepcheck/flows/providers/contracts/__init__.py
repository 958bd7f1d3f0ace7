"""What the built-in providers offer. Importing these declarations runs nothing.

The schemas of the actions that a flow uses are part of its lock digest, so any edit of one,
even of a description, changes the hash of every such flow.
"""

from stepcheck.flows.ir.offers import Contracts
from stepcheck.flows.providers.contracts import agent, browser, files, http, item, python, shell


def contracts() -> Contracts:
    modules = (shell, files, http, python, browser, agent, item)
    return {module.CONTRACT.name: module.CONTRACT for module in modules}
