"""Values reach a script as data. In these scripts, `§` stands for a `${{ }}`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import need
from hypothesis import given
from hypothesis import strategies as st

from stepcheck.flows.compiler.scripts import lower_script
from stepcheck.flows.expressions.parser import parse_template

AWKWARD = (
    "two  words *",
    "$(touch ran) `touch ran`; touch ran",
    "a[$(touch ran)]",
    "'\"\\ $HOME\nEOF\ntouch ran\né",
    "-va[$(touch ran)]%s%n\\n&\n",
    "",
)


def lower(script, taken=()):
    template = parse_template(script.replace("§", "${{ vars.x }}"))
    assert not template.problems
    return lower_script(template, taken)


def run(lowered, value):
    need(shutil.which("bash"), "bash is not installed")
    assert not lowered.problems
    env = {"PATH": os.environ["PATH"], **dict.fromkeys(lowered.env, value)}
    command = ["bash", "-eo", "pipefail", "-c", 'show() { printf "<%s>" "$@"; }\n' + lowered.text]
    done = subprocess.run(command, env=env, input="", capture_output=True, encoding="utf-8")
    assert not Path("ran").exists()
    return done.stdout


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("show § a§b §§", "<§><a§b><§§>"),
        ("show \"é § b\" 'a'§'b' \"it's §\"", "<é § b><a§b><it's §>"),
        ('show "costs $§" \\$§ \\\\§', "<costs $§><$§><\\§>"),
        ('show "$(show § "a §")"', "<<§><a §>>"),
        ('show "`show §`"', "<<§>>"),
        ("# it's §\nshow a#§ # §", "<a#§>"),
        ('x=§; export y=§ "z=§"; show "$x" "$y" "$z"', "<§><§><§>"),
        ('f=a§; show "${f%§}" "${f/a/§}"', "<a><§§>"),
        ("cat <<EOF\n§\nE\\\nOF\nshow §", "§\n<§>"),
        ("x=§ printenv x", "§\n"),
        ("env x=§ printenv x", "§\n"),
        ('a=(§ "§"); show "${a[@]}"', "<§><§>"),
        ('show "${u:-§}" ${u:-§}', "<§><§>"),
        ('for x in § b; do show "$x"; done', "<§><b>"),
        ("case § in §) show same;; esac", "<same>"),
        ("case zz in §) ;; *) show other;; esac", "<other>"),
        ("[[ § == § && 1 -eq 1 ]] && [ § = § ] && show same", "<same>"),
        ("[[ x§ =~ ^x§$ ]] && show same", "<same>"),
        ("[ § -eq 1 ] || show no", "<no>"),
        ("[[ $(show § | wc -c) -gt 0 ]] && show yes", "<yes>"),
        ("cat <<< §", "§\n"),
        ("cat <(show §)", "<§>"),
        ("show >&1 §", "<§>"),
        ("printf '%s|' §", "§|"),
        ("bash -c 'printf %s \"$1\"' _ §", "§"),
        ("cat <<EOF\n  § '§' \"§\" # §\nEOF\nshow §", "  § '§' \"§\" # §\n<§>"),
        ("cat <<-EOF\n\t$(show § ')') §\n\tEOF", "<§><)> §\n"),
        ("cat <<A >f; cat <<'B' 2>&1 | cat; cat f\n§\nA\n'\nB\nshow §", "'\n§\n<§>"),
        ('show "$(cat <<EOF\n(§)\nEOF\n)"', "<(§)>"),
        ("show '<<EOF' $((1<<2)) # <<EOF\nshow §\nEOF() { :; }", "<<<EOF><4><§>"),
        ('show "<<EOF\n§\nEOF\n"', "<<<EOF\n§\nEOF\n>"),
        ("cat <<EOF\na\\\nEOF\n§\nEOF", "aEOF\n§\n"),
        ("for ((i=0; i<1; i++)); do show §; done", "<§>"),
        ('f() { local v=§; show "$v"; }; f', "<§>"),
        ("show \\\n  §", "<§>"),
        ('printf "§"; printf §; printf -- "a § %s|" b', "§§a § b|"),
        ('printf -v x "§."; show "$x" "$(printf "§.")"', "<§.><§.>"),
        ('cat <<EOF\n$(printf "§.")\nEOF', "§.\n"),
        ("§/run.sh 2>f || ./§.sh 2>f || show none", "<none>"),
        ('[[ 7 -eq § || 1 -eq "§" ]] || show no', "<no>"),
        ("show $(( $(cat §/n 2>f || echo 0) + 1 ))", "<1>"),
        ("[[ $(wc -l 2>f <§/n) -eq 0 ]] && show none", "<none>"),
        ("bash §/run.sh § 2>f || bash <§/run.sh || show none", "<none>"),
        ("[ b§ \\> a§ ] && [ a \\< b§ ] && show §", "<§>"),
        ("n=08; :>f; exec 9<>f; show $((10#$n)) § &>>f; cat f", "<8><§>"),
        ("cat §/install.sh 2>f | bash || show none", "<none>"),
    ],
)
def test_a_value_arrives_whole(script, printed):
    for value in AWKWARD:
        assert run(lower(script), value) == printed.replace("§", value)


NOT_EXPANDED = [
    *("echo '§'", "echo $'§'", "echo \\§", 'echo "\\§"', "cat <<EOF\n\\§\nEOF"),
    *("cat <<'EOF'\n§\nEOF", 'cat <<"E F"\n§\nE F', "cat <<E\\OF\n§\nEOF"),
    *("cat <<EOF\n$(echo '§')\nEOF", "python - <<'EOF' 2>&1 | tail\n§\nEOF"),
]
AS_CODE = [
    *("echo $((§))", 'echo "$((1 + §))"', "echo $[§]", "((§))", "((x = §))", "let x=§"),
    *("for ((i=0; i<§; i++)); do :; done", "if (( § > 1 )); then :; fi", "echo $(($(echo §)))"),
    *("[[ ${u:-§} -eq 1 ]]", "echo $(($(printf §)))", "bash < <(echo §)", "[[ $(echo §) -eq 1 ]]"),
    *("echo ${a[§]}", "a[§]=1", "a=([§]=1)", "echo ${x:§}", "echo ${x:0:§}"),
    *("cat <<EOF\n$((§))\nEOF", "cat <<EOF\n  ${a[§]}\nEOF", "cat <<EOF\n$[§]\nEOF"),
    *("declare -i n=§", "declare -i n; n=§", "declare -i n; read n <<< §", "RANDOM=§", "PS4=§"),
    *(
        "declare -n r=§",
        "declare -a a=§",
        "export §",
        "unset §",
        "read §",
        "printf -v § x",
        "printf -§ x",
    ),
    *("[[ -v § ]]", "[ -v § ]", "test -v §", 'printf "$(echo §)"', "echo >&§"),
    *("$(echo §)", "sudo -u me $(echo §)", "printf § | sh", "cat <(echo §) | sh", "cat <<< § | sh"),
    *("eval §", 'eval "echo §"', "builtin eval §", "\\eval §", "eval >f §", "trap § EXIT"),
    *('bash -c "echo §"', "/bin/sh -ec §", "bash -o pipefail -c §", "docker exec c sh -c §"),
    *("bash <<EOF\necho §\nEOF", "bash <<< §", "echo § | sh", "cat <<EOF | bash\n§\nEOF"),
    *("source <(echo §)", 'eval "$(cat <<EOF\n§\nEOF\n)"', "true && sudo bash <<EOF\n§\nEOF"),
]
UNCLEAR = ['echo "§ §', "cat <<EOF\n§", 'echo `echo \\"§\\"`', "cat <<§\nx\n", "echo" + " §" * 1001]


@pytest.mark.parametrize(
    ("script", "code"),
    [
        *((script, "value-not-expanded") for script in NOT_EXPANDED),
        *((script, "value-as-code") for script in AS_CODE),
        *((script, "script-not-understood") for script in UNCLEAR),
    ],
    ids=lambda value: value[:40],
)
def test_refusals(script, code):
    [problem] = lower(script).problems
    assert (problem.code, problem.start) == (code, script.index("§"))


@pytest.mark.parametrize(
    ("script", "value", "printed"),
    [
        *((s, "show", "<a>") for s in ("§ a", '"§" a', "x=1 § a")),
        *((s, "echo", "a\n") for s in ("env § a", "timeout 5 § a", "exec § a")),
        ("echo 'echo $1' >s; bash § §", "s", "s\n"),
        ("§ a 2>f || show whole", "show b", "<whole>"),
        ('[[ § -eq -12 && a == a && ! 1 -lt "§" ]] && show yes', "-12", "<yes>"),
        ("[[ 1§ -gt 19 ]] || show no", "9", "<no>"),
    ],
)
def test_a_value_may_name_a_program_or_be_compared(script, value, printed):
    assert run(lower(script), value) == printed


def test_names_ignore_layout_and_avoid_the_authors():
    assert lower("echo ${{vars.x}}").text == lower("echo §").text == 'echo "${STEPCHECK_VALUE_1}"'
    lowered = lower("echo $STEPCHECK_VALUE_1 § ${{ secrets.KEY }}", ["STEPCHECK_VALUE1_1"])
    assert list(lowered.env) == ["STEPCHECK_VALUE2_1"]
    assert lowered.secrets["STEPCHECK_VALUE2_2"].secret == "KEY"


def test_a_script_without_values_is_left_alone():
    assert lower("echo 'unclosed $").text == "echo 'unclosed $"


PARTS = [*"§§§ \"'`\\#)}\n", "$(show ", "${u:-", "$((", "))", "; cat <<E\n", "\nE\n", "; show "]


@given(st.lists(st.sampled_from(PARTS), max_size=8))
def test_whatever_is_accepted_treats_every_value_alike(parts):
    lowered = lower("show " + "".join(parts))
    if lowered.env and not lowered.problems:
        value = "a[$(touch ran)]  *"
        plain = run(lowered, "VALUE")
        assert "STEPCHECK" not in plain
        assert run(lowered, value) == plain.replace("VALUE", value)
