// Names, the search for files, and the verdict's cache.
#include <algorithm>

#include "device/gpu/search.h"
#include "device/gpu/verdict_cache.h"
#include "doctor_harness.h"

namespace tnr::gpu {
namespace {

std::string parsed(const std::string& name, bool windows) {
  const FileName file = parse_file_name(name, windows);
  return joined({file.library, file.part, file.version.text()}, "|");
}

TEST(Names, BothSystemsNamesAreReadAndWritten) {
  const Rows table{
      {"libcuda.so.1", "nvcuda.dll", ""},
      {"libcudnn.so.9", "cudnn64_9.dll", "cudnn||9"},
      {"libcudnn_ops_infer.so.8", "cudnn_ops_infer64_8.dll", "cudnn|ops_infer|8"},
      {"libcublasLt.so.13", "cublasLt64_13.dll", "cublas|Lt|13"},
      {"libnvrtc.so.12", "nvrtc64_120_0.dll", ""},
      {"libnvrtc-builtins.so.12.8", "nvrtc-builtins64_128.dll", "nvrtc|builtins|12.8"}};
  for (const Strings& row : table) {
    EXPECT_EQ(file_name_for(parse_file_name(row[0], false), true), row[1]);
    EXPECT_EQ(file_name_for(parse_file_name(row[1], true), false), row[0]);
    if (row[2].empty()) continue;
    EXPECT_EQ(parsed("/a/" + row[0], false), row[2]);
    EXPECT_EQ(parsed("C:/a/" + row[1], true), row[2]);
  }
}

TEST(Names, LookAlikesAreNotTaken) {
  for (const char* name : {"libnvrtc.alt.so.13", "libcudart.so.13", "libcudnn.so.9.bak", "lib.so",
                           "libcudnn_ops_static.a", "libcudnn.so.99999999999", ""}) {
    EXPECT_EQ(parsed(name, false), "||") << name;
  }
  for (const char* name : {"nvrtc64_120_0.alt.dll", "cudnn64_.dll", "cudnn64_9.lib", "64_.dll"}) {
    EXPECT_EQ(parsed(name, true), "||") << name;
  }
}

TEST(Names, BothEncodingsOfVersionsAreRead) {
  EXPECT_EQ(decode_version(7102, 9).text(), "7.1.2");
  EXPECT_EQ(decode_version(8907, 9).text(), "8.9.7");
  EXPECT_EQ(decode_version(91900, 9).text(), "9.19.0");
  EXPECT_EQ(decode_version(11402, 11).text(), "11.4.2");
  EXPECT_EQ(decode_version(130100, 11).text(), "13.1.0");
  EXPECT_FALSE(decode_version(0, 9).known());
}

TEST(Rows, AnyBytesSurviveALine) {
  std::string all;
  for (int byte = 0; byte < 256; ++byte) all += static_cast<char>(byte);
  const Strings row{"", all, "%", "%41", ""};
  const std::string line = line_of(row);
  EXPECT_EQ(line.find_first_of("\n\"\t"), line.size() - 1);
  EXPECT_EQ(row_of(line.substr(0, line.size() - 1)), row);
}

class Files : public InFolder {
 protected:
  Survey survey_of(const std::string& path) {
    const std::string before = variable("TNR_CUDA_PATH");
    setenv("TNR_CUDA_PATH", path.c_str(), 1);
    Survey survey = survey_files({});
    setenv("TNR_CUDA_PATH", before.c_str(), 1);
    return survey;
  }
};

TEST_F(Files, NewerVersionsComeFirst) {
  const Strings expected{put("v13.0/bin"), put("v9.10/bin"), put("v9.8/bin")};
  put("v8/other");
  EXPECT_EQ(expand(folder, "v*/bin"), expected);
}

TEST_F(Files, PartsAreListedInLoadingOrderAndByRelease) {
  const Strings expected{put("libcudnn_graph.so.9"), put("libcudnn_ops.so.9"),
                         put("libcudnn_adv.so.9"), put("libcudnn.so.9")};
  const Strings old{put("libcudnn_ops_infer.so.8"), put("libcudnn.so.8")};
  std::filesystem::create_symlink("libcudnn.so.9", folder + "/libcudnn.so");
  const Survey survey = survey_of(folder);
  ASSERT_EQ(survey.copies.size(), 2U);
  EXPECT_EQ(survey.copies[0].files(), expected);
  EXPECT_EQ(survey.copies[1].files(), old);
}

TEST_F(Files, ACompanionIsNotTakenFromAnotherCopy) {
  put("a/libcublas.so.13");
  put("b/libcublas.so.13");
  put("b/libcublasLt.so.13");
  const std::string both = folder + "/a:" + folder + "/b";
  EXPECT_EQ(survey_of(both).copies.at(0).parts, Strings{});
  const Strings spare{put("c/libcublasLt.so.13")};
  EXPECT_EQ(survey_of(both + ":" + folder + "/c").copies.at(0).parts, spare);
}

TEST_F(Files, ATopFolderLeadsToLibrariesButNotToStubs) {
  const std::string wheel = put("lib/python3.12/site-packages/nvidia/cublas/lib/libcublas.so.12");
  put("lib64/stubs/libcublas.so");
  const Survey survey = survey_of(folder + ":" + folder + "/lib64/stubs");
  ASSERT_EQ(survey.copies.size(), 1U);
  EXPECT_EQ(survey.copies[0].path, wheel);
}

TEST_F(Files, TheLoadersCacheLeadsToTheDriver) {
  std::string cache = "glibc-ld.so.cache1.1|libcuda.so.1|/a/libcuda.so.12|/b/libcuda.so.1|";
  std::replace(cache.begin(), cache.end(), '|', '\0');
  EXPECT_EQ(drivers_in_loader_cache(put("cache", cache)), Strings{"/b/libcuda.so.1"});
  EXPECT_EQ(drivers_in_loader_cache(folder + "/none"), Strings{});
}

Verdict good_verdict() {
  Verdict verdict{{{"stamp", "/a b/libcudnn.so.9", "1"}}, {}};
  verdict.diagnosis.libraries.push_back(
      {"cudnn", "/a b/libcudnn.so.9", "9.1.0", "9.x", {}, {"x y"}, {"/p", "/q"}});
  verdict.diagnosis.cards.push_back({"T4", 75, int64_t{16} << 30, true, true, false, ""});
  verdict.diagnosis.problems.push_back({"code", "cudnn", "", "a", "b", "Why.", "One\nTwo"});
  return verdict;
}

TEST_F(Files, AVerdictComesBackWholeOrNotAtAll) {
  const Places places{"", folder + "/new/cache", ""};
  const Verdict verdict = good_verdict();
  keep_verdict(places, verdict);
  const Verdict back = last_verdict(places).value_or(Verdict{});
  EXPECT_EQ(back.stamps, verdict.stamps);
  EXPECT_EQ(report_of(back.diagnosis), report_of(verdict.diagnosis));
  EXPECT_EQ(back.diagnosis.libraries.at(0).files, verdict.diagnosis.libraries[0].files);
  const std::string text = read_text(places.cache + "/gpu-verdict");
  for (size_t i = 0; i < text.size(); ++i) {
    put("new/cache/gpu-verdict", text.substr(0, i));
    EXPECT_FALSE(last_verdict(places)) << i;
    put("new/cache/gpu-verdict", text.substr(0, i) + '\1' + text.substr(i + 1));
    EXPECT_FALSE(last_verdict(places)) << i;
  }
}

TEST_F(Files, ChangesAreToldOnlyWhenThingsAreWorse) {
  const Places places{"", folder, ""};
  keep_verdict(places, good_verdict());
  Verdict now = good_verdict();
  now.stamps[0][2] = "2";
  now.diagnosis.libraries[0].version = "8.9.7";
  EXPECT_EQ(changes_since_good(places, now), Strings{});
  now.diagnosis.cards[0].cudnn = false;
  EXPECT_EQ(changes_since_good(places, now),
            (Strings{"cuDNN was 9.1.0, and is now 8.9.7.", "/a b/libcudnn.so.9 has changed."}));
}

}  // namespace
}  // namespace tnr::gpu
