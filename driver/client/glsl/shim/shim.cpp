// Drives glslang's parser, linker and SPIR-V generator; its C API reaches neither the tree nor the diagnostics.
// Decisions are left to the Rust side (src/front/glslang.rs), which mirrors the structures below.

#include <csetjmp>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

#include "SPIRV/GlslangToSpv.h"
#include "glslang/MachineIndependent/Initialize.h"
#include "glslang/MachineIndependent/ParseHelper.h"
#include "glslang/MachineIndependent/ScanContext.h"
#include "glslang/MachineIndependent/preprocessor/PpContext.h"

#include "describe.h"
#include "fold.h"

namespace mgpipe {

constexpr int StageCount = EShLangCompute + 1;
// Deeper trees would exhaust the stack in glslang's recursive passes.
constexpr int MaxTreeDepth = 20000;

enum class Section : int { Common, Stage, Limits };

struct Host {
    void* context;
    // The result lives until the next call.
    const char* (*editBuiltIns)(void* context, Section, int stage, const char* declarations);
    // Returns whether the diagnostic stands as an error.
    bool (*diagnose)(void* context, bool error, int unit, int line, const char* reason, const char* token, const char* detail);
    // Returns whether the log now has an error.
    bool (*log)(void* context, const char* text);
    // Called if the units parse; with no words if they do not link.
    void (*deliver)(void* context, const char* description, const uint32_t* words, size_t count);
};

// The built-in symbols of one language version. Built once, then read-only and kept for the life of the process.
struct Language {
    int version;
    EProfile profile;
    TPoolAllocator pool;
    TSymbolTable common[2];
    TSymbolTable stages[StageCount];
};

struct Unit {
    Language* language;
    const char* text;
};

namespace {

// Where a failed assertion inside glslang resumes.
thread_local std::jmp_buf* recovery = nullptr;
thread_local const char* failedAssertion = "";

[[noreturn]] void failAssertion(const char* expression, const char* file, int line) {
    if (recovery) {
        failedAssertion = expression;
        std::longjmp(*recovery, 1);
    }
    std::fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, expression);
    std::abort();
}

// The parser shows a subclass an argument only if its parameter is `inout`, and names a function only if it needs an
// extension. So the functions that `Constant` folds have aliases (src/front/built_ins.rs) with both properties.
const char* const FoldedAlias = "folded alias";

void defineAliases(TSymbolTable& symbols) {
    const std::pair<const char*, TOperator> aliases[] = {
        {"transpose__", EOpTranspose}, {"determinant__", EOpDeterminant}, {"inverse__", EOpMatrixInverse}};
    for (const auto& [name, op] : aliases) {
        symbols.relateToOperator(name, op);
        symbols.setFunctionExtensions(name, 1, &FoldedAlias);
    }
}

// Hands each diagnostic to the host, which may waive it, and corrects constants before they are folded.
class Parser : public TParseContext {
public:
    Parser(const Host& host, int unit, TSymbolTable& symbols, TIntermediate& tree, TInfoSink& sink, bool builtIns)
        : TParseContext(symbols, tree, builtIns, tree.getVersion(), tree.getProfile(), SpvVersion(), tree.getStage(), sink,
                        false, EShMsgDefault, NewPoolTString("main")),
          host(host), unit(unit) {}

    bool parse(const char* text) {
        TShader::ForbidIncluder includer;
        TPpContext preprocessor(*this, "", includer);
        TScanContext scanner(*this);
        setScanContext(&scanner);
        setPpContext(&preprocessor);
        // The grammar wants one declaration at least, where desktop GLSL allows an empty shader.
        const char* strings[] = {text, "\n int;"};
        size_t lengths[] = {std::strlen(strings[0]), std::strlen(strings[1])};
        TInputScanner input(parsingBuiltins ? 1 : 2, strings, lengths, nullptr, 0, parsingBuiltins ? 0 : 1);
        return (parsingBuiltins && lengths[0] == 0) || parseShaderStrings(preprocessor, input);
    }

private:
    void outputMessage(const TSourceLoc& where, const char* reason, const char* token, const char* format,
                       TPrefixType prefix, va_list arguments) override {
        char detail[MaxTokenLength + 200];
        std::vsnprintf(detail, sizeof detail, format, arguments);
        if (host.diagnose(host.context, prefix == EPrefixError, unit, where.line, reason, token, detail)) {
            addError();
            // glslang's recovery from an error is where most of its crashes are.
            currentScanner->setEndOfInput();
        }
    }

    void error(const TSourceLoc& where, const char* reason, const char* token, const char* format, ...) override {
        va_list arguments;
        va_start(arguments, format);
        outputMessage(where, reason, token, format, EPrefixError, arguments);
        va_end(arguments);
    }

    void requireExtensions(const TSourceLoc& where, int count, const char* const extensions[], const char* feature) override {
        callsAlias = count == 1 && extensions[0] == FoldedAlias;
        if (!callsAlias)
            TParseContext::requireExtensions(where, count, extensions, feature);
    }

    bool lValueErrorCheck(const TSourceLoc& where, const char* op, TIntermTyped* node) override {
        if (!std::exchange(callsAlias, false))
            return TParseContext::lValueErrorCheck(where, op, node);
        if (node->getAsConstantUnion())
            Constant::replace(*node->getAsConstantUnion());
        return false;
    }

    // Each operand of an operator passes through here.
    void rValueErrorCheck(const TSourceLoc& where, const char* op, TIntermTyped* node) override {
        TParseContext::rValueErrorCheck(where, op, node);
        if (node && node->getAsConstantUnion() && node->getBasicType() == EbtBool)
            Constant::replace(*node->getAsConstantUnion());
    }

    const Host& host;
    const int unit;
    // The next argument that is checked is an alias's.
    bool callsAlias = false;
};

std::unique_ptr<TIntermediate> newTree(const Language& language, EShLanguage stage) {
    auto tree = std::make_unique<TIntermediate>(stage, language.version, language.profile);
    tree->setSource(EShSourceGlsl);
    tree->setEntryPointName("main");
    return tree;
}

bool declare(const Host& host, const Language& language, EShLanguage stage, Section section, const TString& declarations,
             TSymbolTable& symbols) {
    TInfoSink sink;
    const auto tree = newTree(language, stage);
    symbols.push();
    return Parser(host, -1, symbols, *tree, sink, true).parse(host.editBuiltIns(host.context, section, stage, declarations.c_str()));
}

bool parse(const Host& host, int index, const Unit& unit, const TBuiltInResource& limits, TIntermediate& tree) {
    Language& language = *unit.language;
    const EShLanguage stage = tree.getStage();
    TSymbolTable symbols;
    symbols.adoptLevels(language.stages[stage]);
    TBuiltIns builtIns;
    builtIns.initialize(limits, language.version, language.profile, SpvVersion(), stage);
    if (!declare(host, language, stage, Section::Limits, builtIns.getCommonString(), symbols))
        return false;
    builtIns.identifyBuiltIns(language.version, language.profile, SpvVersion(), stage, symbols, limits);

    TInfoSink sink;
    Parser parser(host, index, symbols, tree, sink, false);
    parser.setLimits(limits);
    parser.initializeExtensionBehavior();
    symbols.push();
    const bool parsed = parser.parse(unit.text);
    tree.setUniqueId(symbols.getMaxSymbolId());
    return parsed;
}

// Visits each typed node, down to MaxTreeDepth.
class Walk : public TIntermTraverser {
public:
    using Visit = std::function<void(TIntermTyped&, bool declarationOnly)>;

    static bool over(const TIntermediate& tree, Visit visit) {
        Walk walk(std::move(visit));
        tree.getTreeRoot()->traverse(&walk);
        return walk.getMaxDepth() < MaxTreeDepth;
    }

private:
    explicit Walk(Visit visit) : visit(std::move(visit)) {}

    bool enter(TIntermTyped* node) {
        const TIntermAggregate* parent = getParentNode() ? getParentNode()->getAsAggregate() : nullptr;
        visit(*node, parent && parent->getOp() == EOpLinkerObjects);
        return depth < MaxTreeDepth;
    }
    void visitSymbol(TIntermSymbol* node) override { enter(node); }
    bool visitBinary(TVisit, TIntermBinary* node) override { return enter(node); }
    bool visitUnary(TVisit, TIntermUnary* node) override { return enter(node); }
    bool visitSelection(TVisit, TIntermSelection* node) override { return enter(node); }
    bool visitAggregate(TVisit, TIntermAggregate* node) override { return enter(node); }

    const Visit visit;
};

// Variables that only uncalled functions name count as used, as GL's link rules ask.
std::set<long long> usedVariables(const TIntermediate& tree) {
    std::set<long long> used;
    Walk::over(tree, [&](TIntermTyped& node, bool declarationOnly) {
        if (node.getAsSymbolNode() && !declarationOnly)
            used.insert(node.getAsSymbolNode()->getId());
    });
    return used;
}

// The variables that other stages or the API can see, declarations first.
std::vector<const TIntermSymbol*> interfaceVariables(const TIntermediate& tree) {
    std::vector<const TIntermSymbol*> variables;
    std::set<long long> seen;
    for (const bool declarations : {true, false}) {
        Walk::over(tree, [&](TIntermTyped& node, bool declarationOnly) {
            const TIntermSymbol* symbol = node.getAsSymbolNode();
            const TQualifier& q = node.getQualifier();
            const bool visible = q.isPipeInput() || q.isPipeOutput() || q.isUniformOrBuffer() || q.storage == EvqShared;
            if (symbol && visible && declarationOnly == declarations && seen.insert(symbol->getId()).second)
                variables.push_back(symbol);
        });
    }
    return variables;
}

// Spreads what one unit of a stage may declare for all, which glslang's merge takes for a disagreement.
// Returns false if the units that use gl_FragCoord do not all redeclare it, where one does.
bool reconcile(const std::vector<std::unique_ptr<TIntermediate>>& trees) {
    bool consistent = true;
    for (const auto& source : trees) {
        const int vertices = TQualifier::mapGeometryToSize(source->getInputPrimitive());
        for (const auto& tree : trees) {
            if (source->getTexCoordRedeclared() && !tree->getTexCoordRedeclared()) {
                consistent &= !tree->inIoAccessed("gl_FragCoord");
                if (source->getOriginUpperLeft())
                    tree->setOriginUpperLeft();
                if (source->getPixelCenterInteger())
                    tree->setPixelCenterInteger();
            }
            if (tree->getStage() == EShLangGeometry && vertices > 0)
                Walk::over(*tree, [&](TIntermTyped& node, bool) {
                    TType& type = node.getWritableType();
                    if (node.getAsSymbolNode() && type.getQualifier().isPipeInput() && type.isUnsizedArray())
                        type.changeOuterArraySize(std::max(vertices, type.getImplicitArraySize()));
                });
        }
    }
    return consistent;
}

void translate(const Host& host, EShLanguage stage, const Unit* units, int count, const TBuiltInResource& limits) {
    std::vector<std::unique_ptr<TIntermediate>> trees;
    for (int index = 0; index < count; ++index) {
        TIntermediate& tree = *trees.emplace_back(newTree(*units[index].language, stage));
        if (!parse(host, index, units[index], limits, tree))
            return;
        if (!Walk::over(tree, [](TIntermTyped&, bool) {})) {
            host.log(host.context, "an expression is nested too deeply");
            return;
        }
        tree.postProcess(tree.getTreeRoot(), stage);
    }

    TInfoSink sink;
    if (count > 1 && !reconcile(trees))
        host.log(host.context, "gl_FragCoord is redeclared in only some of the shaders that use it");
    TIntermediate& linked = *trees.front();
    for (int index = 1; index < count; ++index)
        linked.merge(sink, *trees[index]);
    const std::set<long long> used = usedVariables(linked);
    linked.finalCheck(sink, false);

    // Each mention of a variable has a copy of its type, and merging has sized only the declaration's.
    std::map<long long, const TIntermSymbol*> declarations;
    std::set<long long> unsized;
    for (TIntermNode* node : linked.findLinkerObjects()->getSequence()) {
        if (node->getAsTyped()->getType().isUnsizedArray())
            unsized.insert(node->getAsSymbolNode()->getId());
        node->getAsTyped()->getWritableType().adoptImplicitArraySizes(false);
        declarations[node->getAsSymbolNode()->getId()] = node->getAsSymbolNode();
    }
    Walk::over(linked, [&](TIntermTyped& node, bool) {
        if (!node.getAsSymbolNode())
            return;
        const auto declaration = declarations.find(node.getAsSymbolNode()->getId());
        if (declaration != declarations.end() && node.getType().isUnsizedArray() && declaration->second->getType().isSizedArray())
            node.getWritableType().changeOuterArraySize(declaration->second->getType().getOuterArraySize());
        node.getWritableType().adoptImplicitArraySizes(false);
    });
    Description description;
    description.stage(linked, interfaceVariables(linked), used, unsized, limits.maxTransformFeedbackBuffers);

    if (host.log(host.context, linked.getNumErrors() > 0 ? sink.info.c_str() : "")) {
        host.deliver(host.context, description.text.c_str(), nullptr, 0);
        return;
    }

    // SPIR-V has no layouts that are left to the implementation.
    Walk::over(linked, [](TIntermTyped& node, bool) {
        TQualifier& qualifier = node.getWritableType().getQualifier();
        if (node.getBasicType() == EbtBlock && qualifier.isUniformOrBuffer() && qualifier.layoutPacking != ElpStd430)
            qualifier.layoutPacking = ElpStd140;
    });
    SpvVersion target;
    target.spv = EShTargetSpv_1_0;
    linked.setSpv(target);
    std::vector<uint32_t> words;
    spv::SpvBuildLogger logger;
    GlslangToSpv(linked, words, &logger);
    host.log(host.context, logger.getAllMessages().c_str());
    host.deliver(host.context, description.text.c_str(), words.data(), words.size());
}

} // namespace

extern "C" {

// glslang-sys is built with assertions, and some shaders trip them. These take the place of the C library's
// handlers (glibc's and musl's, then bionic's), for this binary alone.
[[noreturn, gnu::visibility("hidden")]] void mgpipe_assert_fail(const char*, const char*, unsigned, const char*) __asm__("__assert_fail");
[[noreturn, gnu::visibility("hidden")]] void mgpipe_assert2(const char*, int, const char*, const char*) __asm__("__assert2");
void mgpipe_assert_fail(const char* expression, const char* file, unsigned line, const char*) {
    failAssertion(expression, file, static_cast<int>(line));
}
void mgpipe_assert2(const char* file, int line, const char*, const char* expression) {
    failAssertion(expression, file, line);
}

// `stages` has a bit for each stage that the version has. Returns null if the declarations do not parse.
Language* mgpipe_glsl_language(const Host* host, int version, EProfile profile, unsigned stages) {
    Language& language = *new Language{version, profile, TPoolAllocator(), {}, {}};
    SetThreadPoolAllocator(&language.pool);
    TBuiltIns builtIns;
    builtIns.initialize(version, profile, SpvVersion());
    // ES fragment shaders have other default precisions, so they get a copy of the common declarations.
    const bool es = profile == EEsProfile;
    bool parsed = declare(*host, language, EShLangVertex, Section::Common, builtIns.getCommonString(), language.common[0]);
    if (es)
        parsed &= declare(*host, language, EShLangFragment, Section::Common, builtIns.getCommonString(), language.common[1]);
    for (TSymbolTable& symbols : language.common)
        defineAliases(symbols);
    for (int index = 0; index < StageCount; ++index) {
        if ((stages >> index & 1) == 0)
            continue;
        const auto stage = static_cast<EShLanguage>(index);
        TSymbolTable& symbols = language.stages[stage];
        symbols.adoptLevels(language.common[es && stage == EShLangFragment]);
        parsed &= declare(*host, language, stage, Section::Stage, builtIns.getStageString(stage), symbols);
        // The core profile declares the old texture functions too, but glslang gives them a meaning only in the other.
        builtIns.identifyBuiltIns(version, profile == ECoreProfile ? ECompatibilityProfile : profile, SpvVersion(), stage, symbols);
        if (es && version >= 300)
            symbols.setNoBuiltInRedeclarations();
        if (version == 110)
            symbols.setSeparateNameSpaces();
    }
    for (TSymbolTable& symbols : language.stages)
        symbols.readOnly();
    SetThreadPoolAllocator(nullptr);
    return parsed ? &language : nullptr;
}

// Parses the units of one stage, links them, and delivers their description and SPIR-V.
void mgpipe_glsl_translate(const Host* host, EShLanguage stage, const Unit* units, int count, const TBuiltInResource* limits) {
    const auto pool = std::make_unique<TPoolAllocator>();
    SetThreadPoolAllocator(pool.get());
    std::jmp_buf resume;
    if (setjmp(resume) == 0) {
        recovery = &resume;
        translate(*host, stage, units, count, *limits);
    } else {
        // What the abandoned frames held outside the pool is leaked.
        host->log(host->context, (std::string("the compiler cannot handle this shader: ") + failedAssertion).c_str());
    }
    recovery = nullptr;
    SetThreadPoolAllocator(nullptr);
}

} // extern "C"

} // namespace mgpipe
