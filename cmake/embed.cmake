# Writes OUTPUT, the C++ file behind base/files.h, from FILES (relative to the working folder).
set(code "#include \"base/files.h\"\nusing namespace std::literals;\n")
string(APPEND code "const std::map<std::string_view, std::string_view>& intibah::embedded_files() {\n")
string(APPEND code "static const std::map<std::string_view, std::string_view> files{\n")
foreach(name IN LISTS FILES)
  file(READ "${name}" text)
  string(APPEND code "{\"${name}\", R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE "${OUTPUT}" "${code}};\nreturn files;\n}\n")
