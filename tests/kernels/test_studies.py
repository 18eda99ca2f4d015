from benchmarks.studies.page import with_results

PAGE = "<!-- wasm/node -->\nOld\n<!-- end -->\nProse\n<!-- native-wasm/node -->\nOther\n<!-- end -->\n"


def test_a_rerun_replaces_its_own_results_and_another_device_adds_to_them():
    assert with_results(PAGE, "wasm", "node", "New") == PAGE.replace("Old", "New")
    added = with_results(PAGE, "wasm", "firefox", "New")
    assert added == PAGE.replace("\nProse", "\n\n<!-- wasm/firefox -->\nNew\n<!-- end -->\nProse")
