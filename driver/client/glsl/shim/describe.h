// Writes a linked stage's interface as JSON, for src/front/declaration.rs to read.
// Every string is a GLSL identifier or a keyword, so none needs escaping.
#pragma once

#include <cstring>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "glslang/MachineIndependent/localintermediate.h"

namespace mgpipe {

using namespace glslang;

class Description {
public:
    std::string text;

    // `used` holds the variables that code names, and `unsized` the arrays that their use has sized.
    void stage(const TIntermediate& stage, const std::vector<const TIntermSymbol*>& variables,
               const std::set<long long>& used, const std::set<long long>& unsized, int feedbackBuffers) {
        text += '{';
        flag("has_local_size", stage.isLocalSizeSet());
        flag("has_feedback_layout", stage.getXfbMode());
        list("feedback_strides", feedbackBuffers, [&](int buffer) {
            text += std::to_string(stage.getXfbStride(buffer));
        });
        list("variables", variables.size(), [&](int index) {
            const TIntermSymbol& symbol = *variables[index];
            const TQualifier& qualifier = symbol.getQualifier();
            text += '{';
            word("storage", qualifier.isPipeInput()             ? "Input"
                            : qualifier.isPipeOutput()          ? "Output"
                            : qualifier.storage == EvqBuffer    ? "Buffer"
                            : qualifier.storage == EvqShared    ? "Shared"
                                                                : "Uniform");
            flag("used", used.count(symbol.getId()) != 0);
            flag("implicitly_sized", unsized.count(symbol.getId()) != 0);
            const TConstUnionArray& values = symbol.getConstArray();
            list("initial", values.size(), [&](int value) { text += std::to_string(bits(values[value])); });
            text += "\"field\":";
            field(IsAnonymous(symbol.getName()) ? "" : symbol.getName().c_str(), symbol.getType());
            text += '}';
        });
        close('}');
    }

private:
    // Floating-point values of either width travel as the bits of a double.
    static unsigned long long bits(const TConstUnion& value) {
        switch (value.getType()) {
        case EbtBool: return value.getBConst();
        case EbtInt: return static_cast<unsigned>(value.getIConst());
        case EbtUint: return value.getUConst();
        default:
            const double number = value.getDConst();
            unsigned long long result;
            std::memcpy(&result, &number, sizeof result);
            return result;
        }
    }

    void field(const char* name, const TType& type) {
        text += '{';
        word("name", name);
        const TArraySizes* sizes = type.getArraySizes();
        list("dimensions", sizes ? sizes->getNumDims() : 0, [&](int index) { text += std::to_string(sizes->getDimSize(index)); });
        qualifiers(type.getQualifier());
        text += "\"element\":{";
        if (type.isStruct())
            aggregate(type);
        else if (type.getBasicType() == EbtSampler)
            texture(type.getSampler());
        else if (type.isAtomic())
            word("Basic", "AtomicCounter");
        else
            numeric(type);
        close('}');
        text += '}';
    }

    void aggregate(const TType& type) {
        std::vector<const TType*> members;
        for (const TTypeLoc& member : *type.getStruct())
            if (!member.type->hiddenMember())
                members.push_back(member.type);
        text += type.getBasicType() == EbtBlock ? "\"Block\":{" : "\"Struct\":{";
        word("name", type.getTypeName().c_str());
        list("members", members.size(), [&](int index) { field(members[index]->getFieldName().c_str(), *members[index]); });
        close('}');
    }

    void numeric(const TType& type) {
        text += "\"Basic\":{\"Numeric\":{";
        word("scalar", type.getBasicString());
        number("columns", type.isMatrix() ? type.getMatrixCols() : 1);
        number("rows", type.isMatrix() ? type.getMatrixRows() : type.getVectorSize());
        close('}');
        text += '}';
    }

    void texture(const TSampler& sampler) {
        static const std::map<TSamplerDim, const char*> shapes = {
            {Esd1D, "Line"}, {Esd2D, "Plane"}, {Esd3D, "Volume"}, {EsdCube, "Cube"}, {EsdRect, "Rectangle"}, {EsdBuffer, "Buffer"},
        };
        const auto shape = shapes.find(sampler.dim);
        text += sampler.isImage() ? "\"Basic\":{\"Image\":{" : "\"Basic\":{\"Sampler\":{";
        word("scalar", TType::getBasicString(sampler.type));
        word("shape", sampler.isExternal() ? "External" : shape == shapes.end() ? "" : shape->second);
        flag("arrayed", sampler.isArrayed());
        flag("shadow", sampler.isShadow());
        flag("multisampled", sampler.isMultiSample());
        close('}');
        text += '}';
    }

    void qualifiers(const TQualifier& q) {
        text += "\"qualifiers\":{";
        word("precision", GetPrecisionQualifierString(q.precision));
        word("interpolation", q.flat ? "Flat" : q.nopersp ? "NoPerspective" : q.smooth ? "Smooth" : "Unspecified");
        word("packing", TQualifier::getLayoutPackingString(q.layoutPacking));
        flag("centroid", q.centroid);
        flag("sample", q.sample);
        flag("patch", q.patch);
        flag("invariant", q.invariant);
        number("memory", q.coherent | q.volatil << 1 | q.restrict << 2 | q.readonly << 3 | q.writeonly << 4);
        number("format", q.layoutFormat);
        if (q.hasMatrix()) flag("row_major", q.layoutMatrix == ElmRowMajor);
        if (q.hasLocation()) number("location", q.layoutLocation);
        if (q.hasComponent()) number("component", q.layoutComponent);
        if (q.hasIndex()) number("index", q.layoutIndex);
        if (q.hasBinding()) number("binding", q.layoutBinding);
        if (q.hasOffset()) number("offset", q.layoutOffset);
        if (q.hasStream()) number("stream", q.layoutStream);
        if (q.hasXfbBuffer()) number("feedback_buffer", q.layoutXfbBuffer);
        if (q.hasXfbOffset()) number("feedback_offset", q.layoutXfbOffset);
        close('}');
        text += ',';
    }

    void entry(const char* key, const std::string& value) { text += '"' + std::string(key) + "\":" + value + ','; }
    void word(const char* key, const char* value) { entry(key, '"' + std::string(value) + '"'); }
    void flag(const char* key, bool value) { entry(key, value ? "true" : "false"); }
    void number(const char* key, long long value) { entry(key, std::to_string(value)); }

    template <typename Item> void list(const char* key, size_t count, Item item) {
        text += '"' + std::string(key) + "\":[";
        for (size_t index = 0; index < count; ++index) {
            item(static_cast<int>(index));
            text += ',';
        }
        close(']');
        text += ',';
    }

    void close(char bracket) {
        if (text.back() == ',')
            text.pop_back();
        text += bracket;
    }
};

} // namespace mgpipe
