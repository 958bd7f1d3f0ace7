"""Tells a step that is done in words from one that is done in code."""

from stepcheck._util.patterns import lazy

_VERB = lazy(
    r"(?:explain|summari[sz]|present|report|describ|answer|respond|repl(?:y|ie)|tell|ask|clarif|"
    r"discuss|propos|suggest|recommend|decid|choos|pick|plan|design|think|consider|reason|"
    r"brainstorm|outlin|synthesi[sz]|prioriti[sz]|conclud|inform|provid|giv|offer|shar|wait|await|"
    r"understand|assess|evaluat|weigh|compar|determin|identif|categori[sz]|classif|note|draft|"
    r"formulat|communicat|acknowledg|hand ?(?:off|over|back)|"
    r"wrap up|deliver|skip|defer|estimat|rank|recap|"
    r"walk|advis|agree|settl|select|sketch|list|state|point out|warn|figure out|work out|triag|"
    r"diagnos|write[ -]up|call out|let .{1,20} know|"
    r"update the user (?:on|about) (?:the )?(?:progress|status))(?:e|es|ed|s|y|ied|n?ing)?\b"
)
# Programs report, skip and warn too. What follows the verb shows that it is the program's part.
_BEHAVIOUR = lazy(
    r"(?:skip|defer|warn (?:on|about)) (?:blank|empty|duplicate|invalid|expired|malformed|hidden|"
    r"unknown|inactive|deleted|binary|comment)\b|(?:skip|warn)\b.{0,40}\bwhen(?:ever)? |"
    r"(?:report|deliver) (?:\w+ )?(?:errors|exceptions|crashes|metrics|events|webhooks|emails) "
    r"(?:to|via|through) (?!(?:the )?(?:user|team|me|you|maintainer|reviewer))|"
    r"(?:respond|reply) with (?:an? |http )?[1-5]\d\d\b"
)
_OF_PROGRAMS_TOO = lazy(
    r"(?:present|report|respond|reply|answer|ask|suggest|pick|choose|select|prioriti[sz]e|inform|"
    r"tell|provide|give|offer|share|wait|await|evaluate|compare|categori[sz]e|classify|"
    r"acknowledge|deliver|skip|defer|rank|walk|list|warn) "
)
# A program acts on an occasion, on a surface of its own, or by a rule.
_CIRCUMSTANCE = lazy(
    r"\b(?:(?:in|on|to|via|with|through|an?) (?:[\w-]+ ){0,3}(?:sidebar|dialog|modal|dropdown|menu|"
    r"toast|banner|tooltip|navbar|footer|screen|page|dashboard|webhook|stderr|stdout|button|"
    r"endpoint|flag|header)(?=$| (?:before|after|when|if|on|for)\b)|"
    r"(?:on|at|during|before|after) (?:each |every )?(?:start-?up|shutdown|boot|log-?(?:in|out)|"
    r"sign-?up|submit|save|import|upload|checkout|timeout|exit|retrying|request)$|"
    r"(?:when|if) (?:the|an?|no) .{1,40} (?:is|are) (?:missing|empty|full|unset|invalid|expired)|"
    r"case-insensitively|recursively|lazily|concurrently|in constant time|by default)"
)
_DELIBERATES = lazy(
    r"\b(?:whether|which|what|how|why|options?|approach\w*|alternatives?|design|names?|library|"
    r"strategy|ideas|changes|improvements|examples?|problems|issues|bugs|plan|feedback|me|you)\b|"
    r"^(?:ask|tell|compare|evaluate|choose|pick|select|suggest|give|provide|walk|wait) .*"
    r"\b(?:the user|for|about|of|between|with|through)\b"
)
_MESSAGE = lazy(
    r"\b(?:summary|findings|recommendations?|explanation|approval|(?:to|with|from|for) (?:the )?"
    r"user$|decision|verdict|next steps|trade-?offs|pros and cons|overview|sign-?off|go-ahead)"
)
# These name a message only as the head of the object: "a rollout plan", but not "a plan picker".
_MESSAGE_AS_HEAD = lazy(
    r"(?:(?! (?:for|of|with|to|in|on|from|about|and) ).)*"
    r"\b(?:answer|final response|report|feedback|risks|concerns|caveats|cause|plan|scope|approach|"
    r"proposal|analysis|assessment|comparison|breakdown|details|requirements|assumptions|questions|"
    r"edge cases|diagram|hand-?o\w+ notes|(?:pr|pull request) description|commit message|"
    r"(?:a|full) list(?= of ))"
    r"(?:$| (?:for|of|with|to|in|on|from|about|and) )"
)
_ASIDE = lazy(
    r"(?:[(\[:—–]|\s-)\s*(?:skipped|deferred|dropped|cancell?ed|n/a|not (?:needed|applicable)|"
    r"won't (?:do|fix)|obsolete|superseded|out of scope|blocked|no changes? needed|already \w+)\b"
)


def is_behaviour(text: str) -> bool:
    """Whether a verb of speech or thought describes what the program is to do."""
    if _BEHAVIOUR.match(text):
        return True
    is_placed = _OF_PROGRAMS_TOO.match(text) and _CIRCUMSTANCE.search(text)
    return bool(is_placed) and not (_DELIBERATES.search(text) or names_a_message(text))


def asks_for_words(text: str) -> bool:
    return bool(_VERB.match(text) and not is_behaviour(text)) or text.endswith("?")


def names_a_message(text: str) -> bool:
    return bool(_MESSAGE.search(text) or _MESSAGE_AS_HEAD.match(text))


def is_set_aside(text: str) -> bool:
    return bool(_ASIDE.search(text))
