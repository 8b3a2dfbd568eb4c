import graphlib

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """That includes imports inside functions, but not those that only the type checker follows."""
    graph = grimp.build_graph(
        "apps", "agentchat", exclude_type_checking_imports=True, cache_dir=None
    )
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules
