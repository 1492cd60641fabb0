# Installs what the other scripts need, on Debian and Ubuntu. Source it from the repository's root.

# Installs those of the packages named that are missing, saying so first.
need_packages() {
    local package missing=() sudo=()
    command -v apt-get >/dev/null || return 0
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    echo "Installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}" >&2
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# Makes the `shaderc` feature buildable: with SHADERC_LIB_DIR or VULKAN_SDK if set, else from apt.
use_shaderc() {
    if [[ -z ${SHADERC_LIB_DIR-}${VULKAN_SDK-} ]] && command -v apt-get >/dev/null; then
        export SHADERC_LIB_DIR
        SHADERC_LIB_DIR="$(realpath -m "${CARGO_TARGET_DIR:-target}/shaders/lib")"
        [[ -e $SHADERC_LIB_DIR/libshaderc_shared.so ]] || link_shaderc "$SHADERC_LIB_DIR"
    fi
    if [[ -n ${SHADERC_LIB_DIR-} ]]; then
        export LD_LIBRARY_PATH="$SHADERC_LIB_DIR${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    fi
}

# Debian 12's libshaderc.so has undefined symbols, so link a whole one from the static libraries.
link_shaderc() {
    local packages=(libshaderc-dev glslang-dev spirv-tools) archives
    need_packages g++ "${packages[@]}"
    mapfile -t archives < <(dpkg -L "${packages[@]}" | grep '\.a$')
    mkdir -p "$1"
    g++ -shared -o "$1/libshaderc_shared.so" -Wl,--no-undefined,-u,shaderc_compile_into_spv \
        -Wl,--start-group "${archives[@]}" -Wl,--end-group
}
