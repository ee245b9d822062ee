"""Failures that are reported as a message, without a traceback."""

from pydantic import ValidationError


class UserError(Exception):
    """Something that the user can mend: a setting, a file or an installation."""


class Diverged(UserError):
    """A value or a loss is no longer finite."""

    def __init__(self, what: str) -> None:
        super().__init__(f"Training diverged: {what} is not finite. Try a lower learning rate.")


def invalid(error: ValidationError, subject: str, prefix: str = "") -> UserError:
    """Restate pydantic's findings, one line a key, with keys spelled as users type them."""
    lines = [f"Invalid {subject}:"]
    for finding in error.errors():
        key = prefix + ".".join(str(part) for part in finding["loc"])
        if finding["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            lines.append(f"  {key}: there is no such key")
        elif finding["type"].startswith("missing"):
            lines.append(f"  {key}: this key is required")
        elif finding["type"] == "value_error":
            lines.append(f"  {key.rstrip('.') or subject}: {finding['ctx']['error']}")
        else:
            lines.append(f"  {key}={finding['input']!r}: {finding['msg']}")
    return UserError("\n".join(lines))
