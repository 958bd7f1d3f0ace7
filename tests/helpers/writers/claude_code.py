from support import Session

from writers import Alien, Change, Injected, Plan, Refused, Run, Say, User, Writer


def session_of(scenario):
    session = Session(None)
    for item in scenario:
        match item:
            case User(text):
                session.user(text)
            case Say(text):
                session.say(text)
            case Run(command, output, code):
                session.bash(command, output, code)
            case Refused(command):
                session.refused("Bash", {"command": command})
            case Change(path, old, new, misses):
                session.edit(path, old, new, error=misses)
            case Plan(steps):
                todos = [{"content": text, "status": status} for text, status in steps.items()]
                session.call("TodoWrite", {"todos": todos})
            case Injected(text):
                session.user(f"Stop hook feedback:\n{text}", isMeta=True)
            case Alien():
                session.rows.append({"type": "hologram", "depth": 3})
    return session


WRITERS = {"claude-code": Writer("claude-code", lambda s: session_of(s).text().encode())}
