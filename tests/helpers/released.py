"""Asks any build of weft the same questions about a release's programs and stored traces."""

import os
import re
import subprocess

SPANS = """select category, name, depth, result, dur = -1, count(*) from slice
           group by 1, 2, 3, 4, 5 order by 1, 2, 3, 4, 5;
           select key, count(*) from args group by 1 order by 1;
           select level, message from log order by 1, 2"""


def answers_of(folder, checkout, build):
    """Builds and runs the programs in the folder. The answers hold nothing that varies by run."""
    variables = {"PATH": os.environ["PATH"], "WEFT_CACHE": "off"}

    def output(*command, check=True, **more):
        return subprocess.run(command, cwd=folder, env=variables | more, check=check, text=True,
                              stdout=subprocess.PIPE, timeout=120).stdout

    def program(name, *libraries):
        output("cc", "-Wall", "-Wextra", "-Werror", f"-I{checkout}/include", f"{name}.c",
               *(libraries or [build / "libweft.a"]), "-pthread", "-o", name)
        return f"./{name}"

    weft, answers = build / "weft", {}
    for name in "readme", "service", "server":
        output(weft, "record", "-o", f"{name}.fxt", "--", program(name))
        answers[name] = output(weft, "query", "--csv", "-q", SPANS, f"{name}.fxt")
    output(program("crash"), check=False, WEFT_TRACE="ring.fxt", WEFT_RING="1M")
    answers["crash"] = output(weft, "query", "--csv", "ring.fxt", "-q", """
        select name, message from slice left join log on slice_id = slice.id where dur = -1""")
    answers["logging_backend"] = re.sub(r" [\d.]+ us", "", output(program("logging_backend")))
    outline = program("outline", f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lweft-read")
    for dump in "fault", "reboot", "uart":
        answers[dump] = output(weft, "print", dump)
        answers[f"outline of {dump}"] = re.sub(r" \[\d+\]", "", output(outline, dump))  # row ids
    return answers
