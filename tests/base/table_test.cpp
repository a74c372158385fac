#include "base/table.h"

#include <gtest/gtest.h>

namespace intibah {
namespace {

TEST(Table, AlignsByCharactersAndKeepsCellsTextInASpreadsheet) {
  EXPECT_EQ(aligned_text({{"kind", "n"}, {"فعل", "10"}}), "kind   n\nفعل   10\n");
  EXPECT_EQ(csv_text({{"=1+1", "a,\"b\"", "1.5"}}), "'=1+1,\"a,\"\"b\"\"\",1.5\n");
}

}  // namespace
}  // namespace intibah
