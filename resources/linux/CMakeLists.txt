# Desktop integration, manual pages and the Debian packages. Each program is a component of its own.

set(manuals ${CMAKE_CURRENT_BINARY_DIR})
# add_manual(PROGRAM [COMMAND...]): the page takes its options from --help, so the two cannot drift apart.
function(add_manual program)
    add_custom_command(OUTPUT ${manuals}/${program}.1.gz
        COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}> "-DCOMMANDS=${ARGN}" -DVERSION=${PROJECT_VERSION}
                -DTEMPLATE=${CMAKE_CURRENT_SOURCE_DIR}/${program}.1.in -DOUTPUT=${manuals}/${program}.1
                -P ${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake
        DEPENDS ${program} ${program}.1.in manual.cmake VERBATIM)
    add_custom_target(${program}_manual ALL DEPENDS ${manuals}/${program}.1.gz)
    install(FILES ${manuals}/${program}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${program})
    install(FILES copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${program} COMPONENT ${program})
endfunction()

add_manual(wscope list stats audit diff timeline spectrum convert)
install(FILES wscope.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME wscope COMPONENT wscope)

if(WEIGHTSCOPE_GUI)
    add_manual(weightscope)
    install(FILES weightscope.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications COMPONENT weightscope)
    install(FILES weightscope.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages COMPONENT weightscope)
    install(FILES app.weightscope.weightscope.metainfo.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/metainfo COMPONENT weightscope)
    install(FILES ../icons/weightscope.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps COMPONENT weightscope)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Weightscope maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${PROJECT_DESCRIPTION})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_WSCOPE_PACKAGE_NAME wscope)
set(CPACK_DEBIAN_WSCOPE_DESCRIPTION "The command line, which needs no Qt, no display and no Python.")
set(CPACK_DEBIAN_WSCOPE_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_WEIGHTSCOPE_PACKAGE_NAME weightscope)
set(CPACK_DEBIAN_WEIGHTSCOPE_DESCRIPTION "The desktop application.")
set(CPACK_DEBIAN_WEIGHTSCOPE_PACKAGE_DEPENDS "wscope (= ${PROJECT_VERSION}), qt6-qpa-plugins")
set(CPACK_DEBIAN_WEIGHTSCOPE_PACKAGE_RECOMMENDS fonts-dejavu-core)
include(CPack)
