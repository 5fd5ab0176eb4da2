"""Update the translation catalogues from the source code, or with --check fail if one is stale.

The script collects each `tr("...")` in algorithms/ and gui/, keeps the translations of unchanged
strings, leaves those of new strings empty, and compiles the catalogues with Qt's lrelease.
"""

from __future__ import annotations

import ast
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

I18N_DIRECTORY = Path(__file__).parent
TRANSLATED_PACKAGES = ("algorithms", "gui")
LOCALES_BY_FILE_SUFFIX = {"es": "es", "zh": "zh_CN"}


def collect_source_strings() -> list[str]:
    """Return the distinct arguments of `tr` in `TRANSLATED_PACKAGES`, sorted."""
    calls = [
        node
        for package in TRANSLATED_PACKAGES
        for path in sorted((I18N_DIRECTORY.parent / package).rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "tr"
    ]
    return sorted({ast.literal_eval(call.args[0]) for call in calls})


def read_translations(catalogue_path: Path) -> dict[str, str]:
    """Return the translations in the Qt TS file `catalogue_path`, by source string."""
    return {
        message.findtext("source", ""): message.findtext("translation", "")
        for message in ElementTree.parse(catalogue_path).iter("message")
    }


def format_catalogue(locale: str, source_strings: list[str], translations: dict[str, str]) -> str:
    """Return a Qt TS file for `locale`, of `source_strings` and their existing `translations`."""
    messages = "".join(
        f"<message>\n  <source>{escape(text)}</source>\n"
        f"  <translation>{escape(translations.get(text, ''))}</translation>\n</message>\n"
        for text in source_strings
    )
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<!DOCTYPE TS>\n'
        "<!-- Machine translation, not reviewed by a native speaker. -->\n"
        f'<TS version="2.1" language="{locale}">\n<context>\n<name>maxlik</name>\n'
        f"{messages}</context>\n</TS>\n"
    )


def update_catalogue(catalogue_path: Path, locale: str, source_strings: list[str]) -> None:
    """Rewrite `catalogue_path` for `locale` with `source_strings`, and compile it."""
    translations = read_translations(catalogue_path)
    catalogue_path.write_text(format_catalogue(locale, source_strings, translations), "utf-8")
    subprocess.run(["lrelease", "-silent", str(catalogue_path)], check=True)


def check_catalogue(catalogue_path: Path, source_strings: list[str]) -> None:
    """Exit with an error unless `catalogue_path` translates exactly `source_strings`."""
    translations = read_translations(catalogue_path)
    translated_strings = {text for text, translation in translations.items() if translation}
    stale_strings = sorted(translated_strings ^ set(source_strings))
    if stale_strings:
        sys.exit(
            f"{catalogue_path.name} has untranslated or obsolete strings: {stale_strings}. "
            "Run i18n/update.py, and fill in the empty translations."
        )


def main(check_only: bool) -> None:
    """Update each catalogue, or check it if `check_only`."""
    source_strings = collect_source_strings()
    for suffix, locale in LOCALES_BY_FILE_SUFFIX.items():
        catalogue_path = I18N_DIRECTORY / f"maxlik_{suffix}.ts"
        if check_only:
            check_catalogue(catalogue_path, source_strings)
        else:
            update_catalogue(catalogue_path, locale, source_strings)


if __name__ == "__main__":
    main(check_only="--check" in sys.argv)
