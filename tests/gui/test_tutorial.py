"""The tutorial's steps give the area estimate that the tutorial and the README quote."""

import csv

from support import EXAMPLE_DATA_DIRECTORY, PROJECT_ROOT, qgis_app
from support.gui_automation import LABEL_TAB_INDEX
from support.panel_state import get_gui_defaults

FOREST_POINT = 501_000, 4_999_000


def test_tutorial_steps_give_documented_forest_loss(gui_driver, tmp_path):
    _, load_example_action = gui_driver.menu.actions()
    load_example_action.trigger()
    image_layers = {}
    for year in (2023, 2019):
        product_path = EXAMPLE_DATA_DIRECTORY / f"simulated_download_{year}.zip"
        qgis_app.run_algorithm("prepareimage", PRODUCTS=[product_path], OUTPUT=f"{year}.tif")
        image_layers[year] = gui_driver.add_layer(tmp_path / f"{year}.tif")
    gui_driver.canvas.setExtent(image_layers[2019].extent())

    gui_driver.open_panel()
    train_tab = gui_driver.train_tab
    gui_driver.select_combo_item(train_tab.input_selector.image_combo, "2019")
    gui_driver.select_combo_item(train_tab.input_selector.roi_combo, "Simulated ROIs")
    class_names = [roi_class.name for roi_class in train_tab.class_list.classes]
    gui_driver.click_row(train_tab.class_list, class_names.index("Water"))
    gui_driver.click_widget(train_tab.roi_toolbar.grow_button)
    gui_driver.click_map(*FOREST_POINT)
    gui_driver.wait_until_idle()
    roi_layer = train_tab.input_selector.roi_layer.layer
    (mislabelled_roi_id,) = roi_layer.editBuffer().addedFeatures()
    assert train_tab.diagnostics_list.diagnostics[0].feature_ids == (mislabelled_roi_id,)
    message = train_tab.diagnostics_list.item(0).text()
    assert "Water" in message and "Forest" in message
    roi_layer.undoStack().undo()
    gui_driver.wait_until_idle()
    gui_driver.click_widget(train_tab.classify_button, dialog_text="map.tif")

    qgis_app.run_algorithm(
        "detectchange",
        BEFORE=[image_layers[2019].id()],
        AFTER=[image_layers[2023].id()],
        SIGNATURES=get_gui_defaults("detectchange")["SIGNATURES"],
        OUTPUT="change.tif",
    )
    groups = ["Forest loss", "Forest > *"]
    qgis_app.run_algorithm(
        "refinemap", INPUT="change.tif", GROUPS=groups, MIN_PIXELS=5, OUTPUT="loss.tif"
    )
    gui_driver.add_layer(tmp_path / "loss.tif")

    gui_driver.select_tab(LABEL_TAB_INDEX)
    label_tab = gui_driver.label_tab
    gui_driver.select_combo_item(label_tab.map_combo, "loss")
    gui_driver.select_combo_item(label_tab.sample_combo, "Simulated change reference points")
    gui_driver.click_widget(label_tab.assess_button)
    assert "Overall accuracy" in label_tab.result_label.text(), gui_driver.message_bar_text
    with open("loss_accuracy.csv", encoding="utf-8-sig") as table_file:
        (loss_row,) = [row for row in csv.DictReader(table_file) if row["name"] == "Forest loss"]
    area, lower_bound, upper_bound = (
        round(float(loss_row[column])) for column in ("estimated_ha", "low_ha", "high_ha")
    )
    sentence = f"loss was {area} ha, with a 95 % interval of {lower_bound} to {upper_bound} ha"
    for page in ("README.md", "docs/tutorial.md"):
        assert sentence in (PROJECT_ROOT / page).read_text("utf-8")
