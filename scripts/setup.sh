# Installs what the other scripts need, on Debian and Ubuntu. Meant to be sourced.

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

# Debian 12's libshaderc.so has undefined symbols, so a linker script that names the static
# libraries stands in for it.
link_shaderc() {
    local packages=(libshaderc-dev glslang-dev spirv-tools) archives
    need_packages g++ "${packages[@]}"
    mapfile -t archives < <(dpkg -L "${packages[@]}" | grep '\.a$')
    mkdir -p "$1"
    echo "GROUP(${archives[*]} -lstdc++)" >"$1/libshaderc_shared.so"
}

# A C++ compiler for meshoptimizer, the Vulkan loader and, if there is no driver, Mesa's. Mesa
# covers AMD and Intel GPUs, and has lavapipe for machines with none.
need_renderer() {
    local packages=(libvulkan1)
    command -v c++ >/dev/null || packages+=(g++)
    compgen -G '/usr/share/vulkan/icd.d/*.json' >/dev/null || compgen -G '/etc/vulkan/icd.d/*.json' >/dev/null ||
        packages+=(mesa-vulkan-drivers)
    need_packages "${packages[@]}"
}

# What winit loads under X11 and Wayland.
need_window() {
    need_packages libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1 libwayland-client0
}
