from checks.includes import MOST_SOURCES_PER_HEAVY_HEADER, include_faults


def faulty(texts):
    return [path for path, _ in include_faults(texts)]


def test_includes_point_one_way():
    assert faulty(
        {
            "node/a.cc": '#include "storage/a.h"\n#include <string>',
            "tests/a.cc": '#include "node/a.h"\n#include "tools/a.h"',
            "storage/a.h": '#include "replication/a.h"',
            "storage/b.h": '#include "../node/a.h"',
            "node/b.cc": '#include "tests/a.h"',
        }
    ) == ["storage/a.h", "storage/b.h", "node/b.cc"]


def test_the_layers_above_use_replication_only_through_its_interface():
    inside = '#include "replication/log/driver.h"'
    assert faulty(
        {
            "node/a.cc": '#include "replication/group.h"\n#include "replication/state_machine.h"',
            "cluster/a.h": '#include "replication/group_status.h"',
            "replication/group/a.cc": inside,
            "tests/replication/a.cc": inside,
            "node/deep/b.cc": inside,
            "cluster/b.h": inside,
        }
    ) == ["node/deep/b.cc", "cluster/b.h"]


def test_a_heavy_header_may_reach_only_a_few_sources():
    texts = {"node/a.h": "#include <boost/asio.hpp>", "node/b.h": '#include "node/a.h"'}
    texts |= {f"node/{n}.cc": '#include "node/b.h"' for n in range(MOST_SOURCES_PER_HEAVY_HEADER)}
    assert faulty(texts) == []
    assert faulty(texts | {"node/one_more.cc": '#include "node/b.h"'}) == ["node/a.h"]


def test_no_folder_is_on_a_cycle_at_any_depth():
    texts = {
        "storage/x/a.h": '#include "storage/x/b.h"\n#include "storage/x/one/a.h"',
        "storage/x/b.h": '#include "storage/x/a.h"',
        "storage/x/one/a.h": '#include "storage/x/two/deep/a.h"',
        "storage/x/two/deep/a.h": "",
    }
    assert faulty(texts) == []
    faults = faulty(texts | {"storage/x/two/b.cc": '#include "storage/x/b.h"'})
    assert sorted(faults) == ["storage/x/a.h", "storage/x/one/a.h", "storage/x/two/b.cc"]
