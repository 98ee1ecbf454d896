# What `cmake --install` installs, and what CPack makes a .deb of.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(whet PROPERTIES EXPORT_NAME program)
target_compile_definitions(whet_library INTERFACE
  "$<INSTALL_INTERFACE:WHET_WORKER=\"$<INSTALL_PREFIX>/${CMAKE_INSTALL_BINDIR}/whet-worker\">")
install(TARGETS whet whet_library EXPORT whet INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS whet-worker)
install(FILES include/whet/whet.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/whet)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/whet)
# Firmware with 32-bit pointers is built with it too.
write_basic_package_version_file(whet-config-version.cmake COMPATIBILITY SameMinorVersion
                                 ARCH_INDEPENDENT)
install(DIRECTORY firmware DESTINATION ${package_folder} PATTERN qemu EXCLUDE)
install(EXPORT whet NAMESPACE whet:: FILE whet-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/whet-config.cmake ${PROJECT_BINARY_DIR}/whet-config-version.cmake
        DESTINATION ${package_folder})

# whet_install_generated(KIND FILE FOLDER) installs what `whet generate KIND` writes.
function(whet_install_generated kind file folder)
  set(generated ${PROJECT_BINARY_DIR}/generated/${kind})
  file(MAKE_DIRECTORY ${generated})
  add_custom_command(OUTPUT ${generated}/${file} DEPENDS whet VERBATIM
    COMMAND whet generate ${kind} -o ${generated}/${file})
  add_custom_target(whet_${kind} ALL DEPENDS ${generated}/${file})
  install(FILES ${generated}/${file} DESTINATION ${folder})
endfunction()

whet_install_generated(bash whet ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
whet_install_generated(zsh _whet ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
whet_install_generated(man whet.1 ${CMAKE_INSTALL_MANDIR}/man1)

add_custom_target(installable)
add_dependencies(installable whet-worker whet_library whet_bash whet_zsh whet_man)
if(TARGET test_cli)
  add_dependencies(test_cli installable)
endif()

install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The whet project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
  "whet turns a TFLite or ONNX model into a native library with a C header.
It searches for the fastest kernels on the machine itself, checks each one,
and keeps what it learns in logs that teams can share.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The worker loads this for threaded models, out of dpkg-shlibdeps' sight.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libgomp1)
# Only programs that link libwhet.a need these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "llvm-19-dev, liblld-19-dev, libzstd-dev, zlib1g-dev, \
libonnx-dev, libprotobuf-dev, libsimdjson-dev, libtbb-dev, libspdlog-dev, \
libfmt-dev, libxxhash-dev")
include(CPack)
