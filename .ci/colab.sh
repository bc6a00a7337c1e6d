# shellcheck shell=bash disable=SC2154
# The lane for old packages, which .ci/run sources. It has two environments, both on PoCL's wheel:
#   colab   Colab's Python and packages, to which the manual's cell adds cllab from a git URL
#   lowest  every lower bound in pyproject.toml, with Colab's versions of Jupyter's packages

colab_lane() {
    export CLLAB_TEST_DEVICE=portable UV_CACHE_DIR=$scratch/uv
    # Old packages warn of each other by the hundred.
    export PYTEST_ADDOPTS="$PYTEST_ADDOPTS --disable-warnings"
    step conda_create "$scratch/colab" -c conda-forge python=3.13 pip uv
    step uv_install colab -r .ci/colab-packages.txt nbclient packaging pytest pytest-timeout
    step make_lowest_environment
    await_system_packages
    run_on_colabs_versions
    run_on_lowest_versions
}

uv_install() {
    "$scratch/colab/bin/uv" pip install -q --python "$scratch/$1/bin/python" "${@:2}"
}

make_lowest_environment() {
    local bounds=("$scratch/colab/bin/python" .ci/bounds.py)
    "${bounds[@]}" pins >"$scratch/bounds.txt"
    conda_create "$scratch/lowest" -c conda-forge "python=$("${bounds[@]}" python)" pip
    # JupyterLab draws ipywidgets 7 only with the first series of jupyterlab-widgets.
    uv_install lowest -r "$scratch/bounds.txt" -r .ci/colab-jupyter.txt "jupyterlab-widgets<2" \
        -r pyproject.toml --extra dask --extra pocl --extra spirv \
        hatchling playwright pytest pytest-timeout
}

run_on_colabs_versions() {
    local bin=$scratch/colab/bin
    step "$bin/python" .ci/colab_install.py
    check "$bin/pytest" tests/test_tour.py tests/test_lessons.py -k "tour or 01_first_kernel"
}

# Each package with a bound is put to work by at least one of these tests.
run_on_lowest_versions() {
    local bin=$scratch/lowest/bin
    check "$bin/python" .ci/bounds.py check
    check "$bin/pytest" \
        tests/ipython/test_{completion,exercise_flag,live_flag,magics}.py \
        tests/ipython/test_jupyter.py::test_errors_show_the_users_line_and_no_traceback \
        tests/ipython/test_editor.py::test_a_jupyter_kernel_answers_until_the_extension_is_unloaded \
        tests/widgets/test_{colab,controls}.py \
        tests/browser/test_views.py::test_{the_explorer_points_both_ways,the_viewer_zooms_and_reads_values} \
        tests/analysis/source/test_text.py \
        tests/tools/bench/test_lock.py \
        tests/engine/images/test_photos.py \
        tests/spirv/authoring/test_clang.py::test_defines_includes_and_32_bit_addresses
    # Apart, since IPython 7 puts its own `tests` on the path that Dask's workers would inherit.
    check "$bin/pytest" tests/tools/tune/test_scheduler.py -k each_device_of_a_cluster
}
