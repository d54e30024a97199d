"""Splits OpenQASM text into words, numbers and signs."""

import re
import reprlib

from qfs.core.errors import InputError

END = ""
LAYOUT_PRAGMA = "#pragma qfs layout"
_TOKEN = re.compile(
    r"""(?P<skipped>[\s\ufeff]+|//[^\n]*|/\*(?:.*?\*/|(?P<unclosed>.*))
          | \#pragma[ ]braket[ ](?:result|verbatim)\b[^\n]*)  # These leave the state as it is.
      | \#pragma[ ]qfs[ ]layout\b[^\n]*
      | 0[xXbBoO][0-9a-fA-F_]+
      | (?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?
      | \$[0-9]+ | \#?\w+ | "[^"\n]*" | '[^'\n]*'
      | (?:\*\*|<<|>>)=? | \+\+ | -> | && | \|\| | [-+*/%&|^=!<>]= | .""",
    re.VERBOSE | re.DOTALL,
)


class Tokens:
    """A cursor. ``next`` is the token ahead, and ``line`` is where the one behind stood."""

    def __init__(self, text: str) -> None:
        self._matches = _TOKEN.finditer(re.sub(r"\r\n?", "\n", text))
        self.next, self.line, self.next_line = END, 1, 1

    def take(self) -> str:
        taken, self.next, self.line = self.next, END, self.next_line
        for match in self._matches:
            if match["skipped"] is None:
                self.next = match[0]
                break
            if match["unclosed"] is not None:
                self.line = self.next_line
                raise InputError("This comment never ends. Close it with */.")
            self.next_line += match[0].count("\n")
        return taken

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(repr(token))

    def name(self) -> str:
        if not self.next.isidentifier():
            raise self.unexpected("a name")
        return self.take()

    def skip_line(self) -> None:
        line = self.next_line
        while self.next != END and self.next_line == line:
            self.take()

    def unexpected(self, wanted: str) -> InputError:
        found = "the text ends" if self.next == END else f"found {reprlib.repr(self.next)}"
        cure = "Correct it." if self.next.isascii() else "Retype that character as plain text."
        return InputError(f"Expected {wanted}, but {found}. {cure}")
