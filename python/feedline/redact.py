"""Keeps tokens, keys and signed URLs out of what is written down."""

import re
from collections.abc import Sequence

HIDDEN = "REDACTED"

_NAME = (
    r"(?:[\w.-]*(?:secret|password|passwd|credential|authorization)[\w.-]*"
    r"|[\w.-]*(?:api|access|private|account|auth|wandb|license|_)[-_.]?key(?:[-_]id)?"
    r"|[\w.-]*token|(?:[\w.-]*[-_.])?(?:auth|pass|pwd|pat|sas)|-{0,2}key)"
)
_SECRET_NAME = re.compile(_NAME, re.IGNORECASE)
_VALUE = r"""(?:"[^"]*"|'[^']*'|(?:bearer\s+|basic\s+)?[^\s"']+)"""
_START = r"(?<![\w.-])"
_RULES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"(://)[^/\s]+@", rf"\1{HIDDEN}@"),
        (r"""(://[^\s?"']*\?)[^\s"'=]*=[^\s"']*""", rf"\1{HIDDEN}"),
        (rf"""{_START}({_NAME}["']?\s*[=:]\s*){_VALUE}""", rf"\1{HIDDEN}"),
        (rf"{_START}((?=-){_NAME}\s+){_VALUE}", rf"\1{HIDDEN}"),
        (
            r"\b(?-i:(?:hf_|ghp_|gho_|github_pat_|sk-|xox[bp]-)[\w-]{16,}|A[KS]IA[A-Z0-9]{16})",
            HIDDEN,
        ),
    )
]


def redact_text(text: str) -> str:
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text


def redact_value(name: str, value: str) -> str:
    return HIDDEN if _SECRET_NAME.fullmatch(name) else redact_text(value)


def redact_command(command: Sequence[str]) -> list[str]:
    words = []
    for before, word in zip(["", *command], command, strict=False):
        name, equals, value = word.partition("=")
        if before.startswith("-") and _SECRET_NAME.fullmatch(before):
            words.append(HIDDEN)
        elif equals and value and _SECRET_NAME.fullmatch(name):
            words.append(f"{name}={HIDDEN}")
        else:
            words.append(redact_text(word))
    return words
