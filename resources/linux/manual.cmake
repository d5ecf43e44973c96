# Fills in a manual page's @VERSION@ and @COMMANDS@, and compresses it.

set(sections "")
foreach(command IN LISTS COMMANDS)
    execute_process(COMMAND ${PROGRAM} ${command} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX REPLACE "\nExit status:.*" "" help "${help}")
    string(REGEX REPLACE "Usage: [^ ]*wscope" "Usage: wscope" help "${help}")
    string(REPLACE "\\" "\\e" help "${help}")
    string(REPLACE "-" "\\-" help "${help}")
    string(APPEND sections ".SS ${command}\n.nf\n${help}.fi\n")
endforeach()
set(COMMANDS "${sections}")
configure_file(${TEMPLATE} ${OUTPUT} @ONLY)
file(ARCHIVE_CREATE OUTPUT ${OUTPUT}.gz PATHS ${OUTPUT} FORMAT raw COMPRESSION GZip)
