from checks.layers import MOST_FILES_THAT_KNOW_THE_WIRING, WIRING, layer_faults


def faulty(texts):
    return [path for path, _ in layer_faults(texts)]


def test_a_layer_includes_only_those_below_it():
    assert faulty(
        {
            "node/engine/a.h": '#include "node/command/a.h"',
            "node/command/a.h": '#include "node/engine/a.h"',
            "node/stray.cc": "",
            "tools/a.cc": '#include "node/command/a.h"',
        }
    ) == ["node/engine/a.h", "node/stray.cc"]


def test_only_the_wiring_knows_a_removable_feature():
    locks = '#include "node/features/locks/a.h"'
    users = [WIRING, "node/features/locks/a.h", "tests/node/features/locks/a.cc"]
    others = ["node/features/cache/a.cc", "node/admin/a.cc", "tools/a.cc"]
    assert faulty(dict.fromkeys(users + others, locks)) == others


def test_few_files_and_no_header_know_the_wiring():
    wiring = f'#include "{WIRING}"'
    texts = {f"node/server/{n}.cc": wiring for n in range(MOST_FILES_THAT_KNOW_THE_WIRING - 1)}
    assert faulty(texts) == []
    assert faulty(texts | {"node/server/one_more.cc": wiring}) != []
    assert faulty({"node/server/a.h": wiring}) == ["node/server/a.h"]


def test_only_a_feature_compares_the_name_of_a_command():
    comparing = 'if (call.command().name == "get") return;'
    paths = ["node/features/strings/a.cc", "node/command/a.cc"]
    assert faulty(dict.fromkeys(paths, comparing)) == ["node/command/a.cc"]
