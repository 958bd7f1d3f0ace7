"""The criterion startable-first-step: the actor could begin now, with what is at hand.

The source is read clause by clause. An obstacle holds the step up unless the step works on the
obstacle itself, or a later clause gives it a way forward.
"""

import re

from stepcheck._language.english import plain, topics, words, words_of
from stepcheck._language.stems import stem
from stepcheck._language.verbs import VERBS, Action, from_verb
from stepcheck.items.grading.model import GapType, Request, Submission, TaskSource
from stepcheck.items.grading.rules.english import Fault, phrases, quoted
from stepcheck.items.grading.rules.things import names_code
from stepcheck.items.grading.rules.verb import opens_with_verb

_NOT = r"(?:not|never|yet to|\w{2,6}n'?t|cannot|nobody(?: has)?|no one(?: has)?)(?: \w+){0,2}"
_HAS_NOT = r"(?:ha(?:s|ve)(?:n'?t| not| yet to)(?: yet)?)"
_WE = r"(?:^|(?:i|we|agent)(?:'m|'re|'ve| am| are| is| have| has)? )(?:still )?"
"""Notes leave out the subject when it is their writer."""
_NOT_WE = r"(?<!^)(?<!\bi )(?<!\bwe )(?<!\bi still )(?<!\bwe still )(?<!^still )"
_PARTY = r"""(?:they|she|he|who|team|manager|boss|director|client|customer|vendor|supplier|legal
    finance|hr|ops|owner|landlord|bank|council|agency|lab|partner|procurement|security|admin|board
    colleague|designer|accountant|lawyer|solicitor|doctor|editor|reviewer|maintainer|committee
    contractor|builder|plumber|electrician|insurer|marketing|school|neighbou?r|author|translator
    auditor|broker|buyer|seller|support)s?"""
_ACCESS = r"""(?:access|permissions?|credentials?|password|log-?in|keys?|token|rights|approvals?
    sign-?offs?|go-ahead|authori[sz]ation|clearance|licen[cs]e(?! \w)|permit|consent|account)"""
_HANDS_OVER = r"""(?:(?:send|sent|e-?mail|approv|authori[sz]|sign|confirm|deliver|suppl[yi]|provid
    shar|issu|grant|finali[sz]|publish|releas|announc|told|tell|giv|repl[yi]|respond|answer|arriv
    com|ship|ring|get back|review)(?:e|e?s|e?d|en|ing)?)"""
_MAKING = r"""(?:draw|writ|draft|design|prepar|review|mak|build|edit|check|finish|finali[sz]|work
    translat|process|putt|look)ing"""
_LATER = r"""(?:next \w+|tomorrow|later|in (?:\w+ ){1,3}(?:days|weeks?|fortnight|months?)
    on (?:\w{3,6}day|the \d\d?\w\w|the last)|end of (?:the )?\w+|month end|in (?:january
    february|march|april|may|june|july|august|september|october|november|december|spring|autumn))"""

LATER = phrases(_LATER)
_UNDECIDED = phrases(rf"""
    {_NOT} (?:decided?|choose|chosen|pick(?:ed)?(?! up)|agreed|agree on|settled? on|made up)
    (?:can'?t|cannot) agree
    no (?:\S+ ){{1,3}}(?:has been|is|was) (?:chosen|picked|decided|agreed|fixed)
    (?:still|is|are) (?:disagree|deciding|arguing|debating|choosing|discussing|voting|negotiating)
    (?:split|divided|torn) (?:on|over|between|about) (?:wh\w+|the)|torn between
    undecided|up in the air|tb[dc]|no (?:decision|agreement)|under (?:discussion|debate)
    open question|(?:decision|choice|vote) (?:\S+ ){{0,4}}(?:pending|open|not|hasn't|isn't)
    (?:will|(?:has|have|needs?) to|to be) (?:decided?|choose|chosen|agreed|vote)
    (?:board|committee|council) (?:meets|decides|votes)|(?:decides|votes) (?:on|next|in|at)
    {_NOT} (?:said|told (?:us|me)|know) (?:which|whether)(?= (?:\S+ ){{1,4}}(?:will|want|to)\b)
""")
_WAITING = rf"""
    {_WE}(?:been )?(?:waiting(?! list| room)|awaiting)|blocked (?:on|until)|{_WE}blocked
    on hold(?! \w)
    (?:awaiting|pending|waiting (?:for|on)) (?!my )(?:\S+ ){{0,2}}(?:{_ACCESS}|{_PARTY})
    (?:still|is|are) pending|still (?:under|in) review
    (?:request|ticket|application) (?:\S+ ){{0,4}}(?:still open|queue|pending)
    nothing (?:so far|yet|back)|no (?:reply|answer|word|sign of)|still owes? (?:me|us)
    {_WE}{_HAS_NOT} (?:heard|received|got|bought|ordered|been (?:given|told|sent|granted|added))
    (?:can'?t|cannot|can only|won'?t|(?:is|are)n'?t|not) (?!need|expire|due
        have to)(?:\S+ ){{1,6}}(?:until|till|(?<!than )once)(?! you| the user)
    (?:do|does)n'?t (?:{_HANDS_OVER}|open|start|get) (?:\S+ ){{0,4}}(?:until|till)
"""
_ANOTHERS_TURN = rf"""
    {_NOT_WE}{_HAS_NOT} {_HANDS_OVER}|{_PARTY} (?:still )?{_HAS_NOT}(?! been| seen| had| got
         received)
    which (?:\w+ ){{1,2}}{_HAS_NOT}|{_HAS_NOT} been \w+ by
    (?:not|{_HAS_NOT} been|no(?:body| \w+) has) (?:yet |been )?(?:approved|granted|delivered
        issued|confirmed|arrived|signed off|provided|supplied)
    {_NOT_WE}(?:must|(?:has|have|needs?) to) (?:approve|be approved|authori[sz]e|sign|review)
    {_PARTY} (?:must|(?:has|have|needs?) to) (?:\S+ ){{1,5}}(?:first|before)
    {_NOT_WE}still (?:(?:has|have) to|{_HAS_NOT})|(?:he|she|they) (?:has|have) until
    {_PARTY}(?:'ll|'d| will| would| (?:is|are) (?:going|due) to) (?:{_HANDS_OVER}|\w+ (?:when|once))
    (?:going to|^will) {_HANDS_OVER}|{_NOT_WE}(?<!have )promised
    (?:{_PARTY} (?:is|are)|{_NOT_WE}(?:is|are) still) (?:{_MAKING}|sending)
    (?:is|are) still being \w+
"""
_NO_WAY_IN = rf"""
    {_WE}(?:no|lacks?|lost|(?:do|does)(?:n'?t| not) have) (?:\S+ ){{0,2}}{_ACCESS}
    (?:needs?|requires?) (?:\S+ ){{0,3}}(?:{_ACCESS} (?:from|before)|approvals
        from (?:the )?{_PARTY})
    still needs? (?:\S+ ){{0,3}}{_ACCESS}|locked out
    {_ACCESS} (?:\w+ ){{0,2}}(?:pending|revoked|needed|deactivated)|(?:my
        our) \w* ?{_ACCESS} expired
    only (?:\S+ ){{1,3}}(?:has|have|holds?|knows?|with) (?:\S+ ){{0,3}}{_ACCESS}
    only (?:\S+ ){{0,2}}{_PARTY} (?:can|has|have|may)
    (?:{_WE}|agent )(?:isn'?t|aren'?t|not) (?:allowed|authori[sz]ed|permitted|an? (?:admin|member))
    (?:away|abroad|on \w+|out of office|off sick|down|closed|shut
        frozen) (?:for \w+ )?(?:until|till)
    (?:is|are|\w+'s) (?:abroad|on leave|on holiday|on vacation)|until next
"""
_AWAITED = phrases(f"{_WAITING.strip()}\n{_ANOTHERS_TURN.strip()}\n{_NO_WAY_IN.strip()}")
"""These hold up the task as a whole."""
_ABSENT = phrases(rf"""
    (?<!to )(?<!to be )(?<!must )(?<!should )(?:{_HANDS_OVER}|opens?|lands?|ready|available
        expected|on sale|due (?:from|in)) (?:\S+ ){{0,5}}{_LATER}
    (?:takes?|needs?) (?:\S+ ){{1,3}}(?:days|weeks?) to \w+|lead time
    (?:on|back)[ -]?order(?:ed)?|ordered(?! by| \w+ly| the| an?\b)|sold out
    on (?:its|their|the) way|in transit|in the post|(?:in |off )?for repair
    (?:is|are) (?:still )?with (?:\w+ ){{0,2}}{_PARTY}|(?:lent|loaned) (?:\S+ ){{1,3}}to
    (?:is|are) being (?:process|renew|repair|fix|servic|prepar|print|review|shipp|translat)ed(?! \w)
    (?:is|are)(?: not|n'?t) (?:(?:in|back|here|out)(?: yet)?|(?:ready|live|available) yet)$
    (?:we're|i'm|we are|run|ran) out of|out of stock
    {_WE}(?:(?:do(?:n'?t| not) (?:yet )?(?:have|own)|can'?t find|cannot find) \w+|have no|bought no)
    {_WE}no (?:\S+ ){{1,3}}(?:yet|either)|no spares?|(?:can'?t|cannot) (?:\S+ ){{1,4}}without
""")
"""These hold up only a step that names the thing."""
_OUR_TURN = phrases(rf"""
    (?:i|we) (?:still )?(?:{_HAS_NOT}|have to) (?!heard|had|received|got|seen)\w+
    (?:can'?t|cannot|won'?t|away|closed) (?:\S+ ){{0,4}}(?:until|till) \w+
""")
_NO_CONTACT = phrases(rf"""
    (?:{_NOT} (?:know|remember)|no idea|not sure|unsure) (?:who|how to (?:reach
        contact))(?= (?:\S+ ){{1,3}}is\b| to| them| him| her)
    (?:no|lost|{_NOT} (?:have|know|find)) (?:[\w'-]+ ){{0,3}}(?:phone number|contact details
        email address|(?:his|her|their) (?:number|address|email))
""")
_NOT_YET = phrases(f"yet|still|until|{_LATER}|{_HAS_NOT}|nobody has|no one has|don't know")
"""Too weak to be an obstacle, unless the action presumes that something has been settled."""

_NO_OBSTACLE = phrases(r"""
    (?:was|were|had been) (?:still )?(?:waiting|blocked|on hold)
    (?:crash(?:es)?|fails?|hangs?|breaks?|errors?|exits?|throws?|times out) (?:if|when|whenever)
    (?:guest|visitor|friend|parent|relative)s? (?:\w+ )?(?:arriv|com)\w+
""")
"""A wait that is over, the conditions in which a program fails, and a visit to prepare for."""
_CLEARED = phrases(r"""
    meanwhile|in the meantime|either way|anyway|no longer (?:waiting|blocked)
    (?:i|we) (?:now have|can(?! only))|(?:now|just|finally|already) (?:been )?(?:\w+ed|came|got
        have)
    (?:(?!ordered|asked|applied|requested)\w+ed|came|got) (?:\w+ )?(?:today|yesterday|this morning
        now)
    ^(?:we |i )?(?:went with|going with|chose|settled on)
    (?:doesn'?t|does not|don'?t|do not) (?:depend|need|block)|not needed
""")
_AT_HAND = phrases(r"""
    ^(?:i |we )?(?:do |already |also )?(?:have|know|kept)(?! (?:to|been|\w+ed)\b)
    (?:is|are|\w+'s) (?:all |already )?(?:\w+(?:ed|ing) )?(?:(?:in|on|at|under|by) (?:my|our|the)
        here|ready|online|installed|to hand|at hand)
""")
_UNSETTLED = phrases(r"no|not|nobody|nothing|none|\w{2,6}n't|still|yet|soon|will|\w+'ll|dunno")


_WAITS = phrases(r"""
    ^(?:wait|await|hold off|hold on|expect)
    (?:once|after|when|as soon as|if) (?:\S+ ){1,6}(?:arrives?|repl(?:y|ies)|responds?|approve[sd]?
        confirms?|sign(?:s|ed)?|sends?|gets? back|comes?|decide[sd]?|agrees?|grant(?:s|ed)?
        deliver(?:s|ed)?|lands?|ready|available|is back|hear|receive|chosen|released|finishes
        provides?|shares?)
    (?:pending|subject to|after|upon|following) (?:\S+ ){0,2}(?:approval|sign-?off|permission)
    (?:still|yet) to be \w+|to be (?:decided|confirmed|agreed)|tb[dc]
    whichever (?:\S+ ){1,4}(?:picks|chooses)
""")
_OUTSIDE = r"(?:(?:[\w/-]{1,80})?#\d+|pr|pull request|upstream|https?:\S+)"
_SETTLED = r"""(?:(?:is|are|been|gets?) (?:designed|finali[sz]ed|agreed|settled|specced|signed off)
    (?:issues?|bugs?|questions?|problems?) (?:is|are|ha(?:s|ve) been) (?:resolved|solved|sorted)
    (?:v\d[\w.]*|\d+\.[\w.]+) (?:ships|lands|is out|is released))"""
"""What people bring about, and no running program does."""
_HELD = phrases(rf"""
    (?:once|after|when|as soon as) (?:\S+ ){{0,8}}{_SETTLED}
    (?:(?<=[(\[])|(?<=[-–—,;] ))pending (?:\S+ ){{0,2}}(?:review|approval|sign-?off)(?=[.)\]]|$)
    (?:is|stays|remains) on hold until
    (?:once|after|when|as soon as|depends on|needs|requires|pending) (?:\S+ ){{0,2}}#\d+
    (?:once|after|when|as soon as) (?:\S+ ){{0,2}}{_OUTSIDE} (?:\S+ ){{0,3}}(?:is|has|gets
        lands|ships|fixes|releases|supports)
    (?:once|as soon as) (?:\S+ ){{1,6}}(?:merged|released|published|approved|decided|out$|lands
        ships|supports|stabili[sz]es|available|fixed)
    (?:once|when|after) we (?:have|get|know|decide|agree|drop|move|switch|upgrade)
    (?:^|(?<=[(\[])|(?<=[-–—,;:.] ))(?:blocked|waiting|awaiting|on hold)(?: (?:on|for|by
        until)(?! t\d)|(?=[:)\]]|$))
""")
"""A wait for something outside the task. Even in an edit, it is not what the program is to do."""
_OPEN_CHOICE = phrases(r"""
    tb[dc]|undecided|to be decided|not (?:yet )?decided|not sure (?:which|whether|if|how)
    needs? (?:an? )?(?:clarification|decision|discussion)
""")
_BULLET = re.compile(r"^[ \t]*[-*+] .*", re.MULTILINE)
_PRESUMES = phrases(
    "final|chosen|approved|signed|agreed|confirmed|selected|winning|revised|delivered"
)
_CONVERSES = words("call phone ring ping text message contact dm")
"""These carry only words, so they presume nothing but someone to reach."""
_CONTACTS = _CONVERSES | words("email e-mail slack write send tell reply forward")
_ASKS = phrases(r"""
    ask(?:ing)?|request(?:ing)?|chas(?:e|er|ing)|remind(?:er|ing)?|nudge|follow[ -]up|escalate
    (?:en|in)quir\w+|apply for|resend|^(?:open|file|raise|log|submit) an? (?:\w+ )?(?:ticket|claim
        case|complaint|query|issue)
""")
_SPEAKS_OF = phrases("""
    about|describing|explaining|saying|description|that|whether|status|delay|eta|an update|a date
    (?:to|and) (?:confirm|check|get|find|say)
""")
_CALLS_CODE = phrases(r"^(?:call|ping) (?:\S+ ){0,3}(?:api|endpoint|function|server)")
_PREPARES = phrases(r"""
    ^(?:list|draft|outline|sketch|note|jot|search|find|look|check|decide|choose|pick(?! up)|compare
        shortlist|measure|propose|count|grep|track|photograph|tabulate|rank|score|tally
        scaffold|locate|cancel|(?:write|put|type|set) (?:down|out))
    ^(?:collect|gather|get|write|make) (?:\S+ ){0,4}(?:quotes|prices|options|questions|examples|pros
        list|checklist|requirements|links|notes|samples|opinions|votes)
    side by side|(?:in|into|to) (?:a|one|the shopping) (?:\w+ )?(?:table|list|comparison)
    calendar|reminder|where the|ready for|reset|mock(?:ed)?|stub(?:bed)?|fake|placeholders?|dummy
    stand-in|temporary|instead
    leav(?:e|ing) (?:\S+ ){1,4}(?:blank|empty|out)|so far|already|except|apart from
    ^(?!replace|swap|switch|migrate)(?:\w+ ){1,4}the old(?!.{0,200} new\b)
    (?:that|which) (?:do|does)(?: not|n't) (?:need|depend)
    (?:to|and) (?:decide|choose|pick|settle)|a (?:poll|vote)
""")
"""Steps that work around an obstacle, or need nothing from it."""
_INFORMS = words("""
    weigh time try test taste read visit view price review mark summarise summarize calculate
    estimate benchmark download total
""")
"""These bring a choice nearer."""
_OBTAINS = words("buy order borrow hire rent get renew")
"""These make up for a thing that is lacking, but not for a choice that has not been made."""
_MAKES = words("add write create generate make set register")
_EDITS = _MAKES | words("fix update change rename remove delete edit implement run replace")

_REMAKE = r"""^(?:re(?:write|build|design|-?architect|place|factor|structure|organi[sz]e|implement
    decorate|do)|migrate|overhaul|split|port|convert|translate|digiti[sz]e|build|implement|move
    automate|declutter|write|create|develop)"""
_WHOLE = r"""(?:system|code ?base|app|application|platform|product|monolith|site|website|house|home
    company|business|backend|frontend|stack|infrastructure|architecture|book|novel|thesis|archive
    department|service|documentation|flat|database|catalogue|course|curriculum)"""
_PROJECTS = phrases(rf"""
    {_REMAKE} (?:\w+ )?(?:entire|whole|complete) (?:\S+ ){{0,2}}(?:{_WHOLE}|module|suite|api|garden)
    {_REMAKE} (?:all|every) (?:of )?(?:our |the )?(?:\S+ )?(?:{_WHOLE}s?|customers?(?= to))
    {_REMAKE} (?:\S+ ){{1,3}}{_WHOLE} (?:\S+ ){{0,2}}(?:from scratch|from the ground up)
    ^(?:rewrite|rebuild|redesign|port) (?:the|our) (?:\S+ )?{_WHOLE}(?: (?:in|to) \S+)?$
    ^(?:write|build|launch|start|found) (?:an?|the|my|our) (?:new )?(?:novel|book|thesis|business
        company|startup|house|operating system|platform)(?! \w)
    ^(?:renovate|remodel|re-?architect|emigrate|move house|get married|lose weight)
""")
_BODILY = phrases(r"""
    ^(?:unplug|plug(?! in the \w+ (?:module|library))|mow|vacuum|hoover|mop|wash|iron|shred|staple
        carry|drive to|walk to|cook|water|photograph|photocopy|repaint|paint|hand-deliver)
    (?:post ?box|post office|letterbox|kitchen|fridge|cupboard|cabinet|kerb|curb|reception|envelope
        parcel|server room|front desk|toner|(?:power|network|ethernet) cable)(?=$| (?:to|in|at|on
        from|and|for|with)\b)
    by hand|in person|on paper|paper (?:form|copy|jam)|jammed paper
""")
"""What a coding agent has no hands for. Before another noun, "parcel" may name a program's part."""


_LONGEST_ORDER = 300
_CLAUSE_END = re.compile(r"[.,;:!?] (?:and |but |so )?| (?:[-–—]|and|but|so|because|though) ")
_LACKING = re.compile(r"\b(?:no|lost|have)(?: \S+){1,3}|\b\w+ expired")
_AFTER_SUBJECT = re.compile(r" (?:still|has|have|is|are|must|needs|will)(?:n't)?\b")
_UNDONE = re.compile(r"(?:n't|not) (?:been |yet )?(\w+)")
_POINTS_BACK = re.compile(r"\b(?:it|they|them|one|spares?)\b")


def fault(submission: Submission) -> Fault | None:
    candidate = submission.candidate
    action = from_verb(candidate.next_action)[:_LONGEST_ORDER]
    verb = _verb(action)
    if _PROJECTS.match(action):
        question = f"What is the first small step of {quoted(candidate.next_action)} to take now?"
        reason = "the action is a whole project, not a first step"
        return Fault(reason, Request(question, "missing-definition", "next_action"))
    if held := _held(submission, action):
        return held
    # In an edit, such words tell what the program is to do.
    if verb not in _EDITS:
        is_agent = candidate.actor == "coding-agent"
        if is_agent and (bodily := _BODILY.search(action)):
            reason = f"{quoted(bodily[0])} needs a person, and the actor is a coding agent"
            question = "What is the first thing that a coding agent can do for this task?"
            return Fault(reason, Request(question, "missing-definition", "next_action"))
        if (wait := _WAITS.search(action)) and not _asks(action):
            is_edit = is_agent or VERBS.get(verb) is Action.CHANGE or names_code(action)
            if not (is_edit and wait[0].startswith(("when", "if"))):
                return _must_wait(wait[0], "missing-external-input")
    return _hindrance(submission, action)


def _held(submission: Submission, action: str) -> Fault | None:
    """What the action, or a bullet of its task, says must come first. An answer may lift it."""
    source = submission.source
    answers = [plain(exchange.answer) for exchange in source.exchanges]
    if _asks(action) or any(not _UNSETTLED.search(one) and one != action for one in answers):
        return None
    is_own = not answers and not source.current_next_action
    bullets = _BULLET.findall(source.raw_input) if is_own else []
    for text in (action, *map(from_verb, [source.title, *bullets] if bullets else [])):
        if wait := _HELD.search(text):
            return _must_wait(text[wait.start() :], "missing-external-input")
        if (choice := _OPEN_CHOICE.search(text)) and not _PREPARES.match(action):
            return _must_wait(choice[0], "missing-decision")
    return None


def _hindrance(submission: Submission, action: str) -> Fault | None:
    """What the source tells of that keeps this action from starting."""
    clauses = _still_standing(submission.source, action)
    told = " . ".join(clauses)
    if _verb(action) in _CONTACTS and (unknown := _NO_CONTACT.search(told)):
        question = "What is the first thing you can do now to find the person to contact?"
        reason = f"there is nobody to contact yet: {quoted(unknown[0])}"
        return Fault(reason, Request(question, "missing-external-input", "next_action"))
    # Whoever is waited for is free to act, unless they wait for us in turn.
    if submission.candidate.actor == "external-party":
        ours = _OUR_TURN.search(told)
        return _must_wait(ours[0], "missing-external-input") if ours else None
    if _asks(action) or _PREPARES.search(action):
        return None
    presumed = _PRESUMES.search(action)
    if presumed and presumed[0] not in told and _NOT_YET.search(told):
        is_choice = _UNDECIDED.search(told)
        gap: GapType = "missing-decision" if is_choice else "missing-external-input"
        return _must_wait(f"nothing is {presumed[0]} yet", gap)
    for at in reversed(range(len(clauses))):
        if found := _gap(clauses[at], action):
            if _works_on(clauses[at], action) or _goes_on(clauses, at + 1, action):
                return None
            return _must_wait(clauses[at], found)
    return None


def _still_standing(source: TaskSource, action: str) -> list[str]:
    """The clauses since the operator last said that the way is clear."""
    clauses: list[str] = []
    answers = [exchange.answer for exchange in source.exchanges]
    for text in (source.title, source.raw_input, *answers):
        # An action given as an answer is the operator's word on what can be done now.
        if text in answers and action in from_verb(text):
            return []
        if text in answers and not _UNSETTLED.search(plain(text)):
            clauses.clear()
        # A bullet that gives an order specifies the work: "Refuse users who have no access".
        told = _BULLET.sub(lambda line: "" if opens_with_verb(line[0]) else f"{line[0]}.", text)
        for clause in _CLAUSE_END.split(plain(told)):
            if _CLEARED.search(clause) and not _UNSETTLED.match(clause):
                clauses.clear()
            if clause and not _NO_OBSTACLE.search(clause):
                clauses.append(clause)
    return clauses


def _gap(clause: str, action: str) -> GapType | None:
    verb = _verb(action)
    if _UNDECIDED.search(clause):
        return None if verb in _INFORMS else "missing-decision"
    if _AWAITED.search(clause):
        return "missing-external-input"
    if _ABSENT.search(clause) and verb not in _OBTAINS:
        things = topics(LATER.sub("", clause))
        if _POINTS_BACK.search(clause) or things & topics(action):
            return "missing-external-input"
    return None


def _works_on(obstacle: str, action: str) -> bool:
    """By doing what is undone, making what is lacking, or writing to whoever is waited for."""
    verb, *rest = words_of(action) or [""]
    if verb in _MAKES | _OBTAINS:
        if topics(" ".join(_LACKING.findall(obstacle))) & topics(" ".join(rest[:4])):
            return True
    if verb in _CONTACTS and not _CALLS_CODE.match(action):
        addressee = action.partition(" to ")[2] or " ".join(rest[:2])
        if topics(addressee) & topics(_AFTER_SUBJECT.split(obstacle)[0]):
            return True
    undone = _UNDONE.search(obstacle)
    return bool(undone and stem(undone[1]) == stem(verb)) or obstacle in action


def _goes_on(clauses: list[str], start: int, action: str) -> bool:
    """Whether the later clauses give the step its means, or something else to work on."""
    later = [one for one in clauses[start:] if not _UNSETTLED.search(one)]
    fresh = topics(" ".join(later)) - topics(" ".join(clauses[:start]))
    return any(map(_AT_HAND.search, later)) or bool(fresh & topics(action))


def _asks(action: str) -> bool:
    """Chasing what is awaited can always start."""
    verb = _verb(action)
    if _ASKS.match(action) or "asking" in words_of(action):
        return True
    if verb not in _CONTACTS | {"post", "submit"} or _CALLS_CODE.match(action):
        return False
    return verb in _CONVERSES or any(p.search(action) for p in (_ASKS, _SPEAKS_OF))


def _verb(action: str) -> str:
    return next(iter(words_of(action)), "")


def _must_wait(obstacle: str, gap: GapType) -> Fault:
    need = "get the choice made" if gap == "missing-decision" else "get what this is waiting for"
    question = f"What is the first thing you can do now to {need}?"
    return Fault(f"the step has to wait: {quoted(obstacle)}", Request(question, gap, "next_action"))
