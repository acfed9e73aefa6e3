# shellcheck shell=bash
# What the scripts share: the Debian packages, the build, and the way to the plugin. Source it.
#
#   OGRDELTA_BUILD    the build folder: build, or build-conda on conda's GDAL
#   OGRDELTA_WERROR   ON makes warnings errors
#   OGRDELTA_CONDA    where the environment of scripts/environment.yml is kept

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=$(nproc)
conda_env=${OGRDELTA_CONDA:-${XDG_CACHE_HOME:-$HOME/.cache}/ogrdelta/gdal-3.13}

# With grids from the network, a reprojection would depend on what happens to be reachable.
export PROJ_NETWORK=OFF

declare -A debian_packages=(
    [build]="build-essential cmake ninja-build pkg-config gdal-bin libgdal-dev libgeos-dev libproj-dev
             libssl-dev libsqlite3-dev libyaml-dev libutf8proc-dev libxxhash-dev libpq-dev libjs-leaflet
             libyajl-dev libsimdjson-dev zlib1g-dev"
    [test]="libcmocka-dev python3-gdal python3-pytest python3-yaml python3-numpy python3-jsonschema
            python3-psycopg2 clang libclang-rt-dev git file dpkg-dev man-db bash-completion
            qgis python3-qgis xvfb xauth fonts-dejavu-core chromium chromium-driver python3-selenium"
    [postgis]="postgresql postgresql-15-postgis-3"
    [system]="locales mount util-linux"
    [lint]="git clang-format clang-tidy shellcheck"
)

on_conda() {
    [[ -f ${CONDA_PREFIX:-/nonexistent}/lib/pkgconfig/gdal.pc ]]
}

if on_conda; then
    build=$(realpath -m "${OGRDELTA_BUILD:-$root/build-conda}")
else
    build=$(realpath -m "${OGRDELTA_BUILD:-$root/build}")
fi

heading() {
    printf '\n== %s\n' "$*"
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# Prints those of the packages that are not installed.
missing_packages() {
    local present package
    present=$(dpkg-query -W -f='${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
    for package; do
        grep -qxF "$package" <<<"$present" || echo "$package"
    done
}

# need GROUP...: on Debian 12, installs what is missing of these groups. Elsewhere the build says what it lacks.
need() {
    local group listed wanted=() missing as_root=()
    grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release 2>/dev/null || return 0
    for group; do
        if on_conda && [[ $group == build || $group == test ]]; then
            continue
        fi
        read -r -d '' -a listed <<<"${debian_packages[$group]}" || true
        wanted+=("${listed[@]}")
    done
    mapfile -t missing < <(missing_packages "${wanted[@]}")
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    heading "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# need_conda_env_at FOLDER FILE: creates a conda-forge environment, or brings it up to date with its file.
need_conda_env_at() {
    local folder=$1 file=$2 verb=create
    cmp -s "$file" "$folder/environment.yml" && return 0
    command -v micromamba >/dev/null || die "micromamba is needed to set up $file"
    [[ -d $folder/conda-meta ]] && verb=install
    heading "Setting up $folder"
    micromamba "$verb" --yes --quiet --prefix "$folder" --file "$file"
    cp "$file" "$folder/environment.yml"
}

need_conda_env() {
    need_conda_env_at "$conda_env" "$root/scripts/environment.yml"
}

# configure [CMAKE OPTION...]
configure() {
    local options=(-DOGRDELTA_WERROR="${OGRDELTA_WERROR:-OFF}")
    on_conda && options+=(-DCMAKE_PREFIX_PATH="$CONDA_PREFIX")
    [[ ! -f $build/CMakeCache.txt ]] && command -v ninja >/dev/null && options+=(-G Ninja)
    cmake -S "$root" -B "$build" --log-level=NOTICE "${options[@]}" "$@"
}

# configure_sanitized address|thread: moves `build` to a folder of its own for that sanitizer.
configure_sanitized() {
    local flags='-gline-tables-only' runtime=''
    on_conda && die "the sanitizers need the system's GDAL; leave the conda environment"
    build=$build-$1
    if [[ $1 == address ]]; then
        runtime=$(clang -print-file-name="libclang_rt.asan-$(uname -m).so")
        flags+=' -O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -shared-libasan'
    else
        flags+=' -fsanitize=thread'
    fi
    heading "Building in $build"
    configure -DCMAKE_BUILD_TYPE=None -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
        -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags" \
        -DOGRDELTA_SANITIZER="$runtime" -DCMAKE_BUILD_RPATH="${runtime%/*}"
}

# compile [CMAKE OPTION...]
compile() {
    heading "Building in $build"
    configure "$@"
    cmake --build "$build" --parallel "$jobs"
}

# Prints a variable of CMake's cache.
cached() {
    sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}

# Lets GDAL find the plugin just built. The variable replaces GDAL's own folder, so that is named too.
use_build() {
    local gdal_library
    gdal_library=$(cached pkgcfg_lib_GDAL_gdal)
    export GDAL_DRIVER_PATH=$build/gdalplugins:${GDAL_DRIVER_PATH:-${gdal_library%/*}/gdalplugins}
    export PATH=$build/bin:$PATH
}
