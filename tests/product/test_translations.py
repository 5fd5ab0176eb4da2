"""The translation catalogues in i18n/, and their selection by QGIS's locale."""

import runpy

import pytest
from qgis.core import QgsSettings
from qgis.PyQt.QtCore import QTranslator

from support import PROJECT_ROOT, qgis_app

import maxlik

I18N_DIRECTORY = PROJECT_ROOT / "i18n"

read_translations = runpy.run_path(str(I18N_DIRECTORY / "update.py"))["read_translations"]


@pytest.mark.parametrize(
    ("locale", "catalogue_name"), [("es", "maxlik_es.ts"), ("zh-Hans", "maxlik_zh.ts")]
)
def test_algorithm_name_is_translated_for_the_user_locale(locale, catalogue_name):
    english_name = qgis_app.create_algorithm("train").displayName()
    expected_name = read_translations(I18N_DIRECTORY / catalogue_name)[english_name]
    assert expected_name != english_name
    QgsSettings().setValue("locale/overrideFlag", True)
    QgsSettings().setValue("locale/userLocale", locale)
    plugin = maxlik.classFactory(None)
    try:
        assert qgis_app.create_algorithm("train").displayName() == expected_name
    finally:
        QgsSettings().remove("locale")
        plugin.unload()


@pytest.mark.parametrize(
    "catalogue_path", sorted(I18N_DIRECTORY.glob("*.ts")), ids=lambda path: path.stem
)
def test_compiled_translations_match_their_catalogue(catalogue_path):
    translator = QTranslator()
    assert translator.load(str(catalogue_path.with_suffix(".qm")))
    expected = read_translations(catalogue_path)
    assert {text: translator.translate("maxlik", text.encode()) for text in expected} == expected
