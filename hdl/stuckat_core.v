// One copy of the network: inputs in, the last layer's accumulators out. All layers share one
// MAC array. stuckat_mlp describes the parameters; docs/hardware.md gives the latency.
// Python twin: stuckat.golden.model.run_copy.
`default_nettype none

module stuckat_core #(
    parameter integer         LAYERS       = 1,
    parameter integer         INPUTS       = 4,
    parameter integer         IN_BITS      = 16,
    parameter integer         ACC_BITS     = 40,
    parameter integer         LANES        = 2,
    parameter integer         SLOTS        = 2,
    parameter integer         ROUNDING     = 1,
    parameter integer         WRAP         = 0,
    parameter [32*LAYERS-1:0] UNITS        = 2,
    parameter [32*LAYERS-1:0] READS_ALL    = 0,
    parameter [32*LAYERS-1:0] WEIGHT_BITS  = 16,
    parameter [32*LAYERS-1:0] BIAS_BITS    = 16,
    parameter [32*LAYERS-1:0] CODE         = 0,
    parameter [32*LAYERS-1:0] BIAS_SHIFT   = 12,
    parameter [32*LAYERS-1:0] OUT_BITS     = 16,
    parameter [32*LAYERS-1:0] OUT_SHIFT    = 12,
    parameter [32*LAYERS-1:0] RELU         = 0,
    parameter [32*LAYERS-1:0] INDEX_BITS   = 0,
    parameter [32*LAYERS-1:0] TABLE_BASE   = 0,
    parameter integer         TABLE_DEPTH  = 0,
    parameter                 WEIGHT_FILE  = "",
    parameter                 BIAS_FILE    = "",
    parameter                 WEIGHT_EXTRA_FILE = "",
    parameter                 BIAS_EXTRA_FILE   = "",
    parameter                 TABLE_FILE   = ""
) (
    input  wire                clk,
    input  wire                rst,
    input  wire                cfg_valid,
    input  wire [207:0]        cfg_command,
    input  wire [7:0]          cfg_copy,       // the number of this copy
    input  wire [IN_BITS-1:0]  s_axis_tdata,
    input  wire                s_axis_tvalid,
    output wire                s_axis_tready,
    output wire [ACC_BITS-1:0] m_axis_tdata,
    output reg                 m_axis_tvalid,
    input  wire                m_axis_tready,
    output wire                m_axis_tlast,
    output reg  [1:0]          m_axis_flags,   // {uncorrectable, corrected} in this inference so far
    output wire                trace_valid,    // once for each unit of each layer, in order
    output wire [ACC_BITS-1:0] trace_acc,
    output wire [ACC_BITS-1:0] trace_value     // its output; in the last layer, its accumulator
);
    // ---- The network's geometry ----

    function integer larger(input integer a, input integer b);
        larger = a > b ? a : b;
    endfunction

    function integer widest(input [32*LAYERS-1:0] widths, input integer count);
        integer n;
        begin
            widest = 0;
            for (n = 0; n < count; n = n + 1) widest = larger(widest, widths[32*n +: 32]);
        end
    endfunction

    // Per layer: offset + the number of units up to and including the layer `back` before it.
    function [32*LAYERS-1:0] units_through(input integer back, input integer offset);
        integer n, total;
        begin
            total = offset;
            for (n = 0; n < LAYERS; n = n + 1) begin
                if (n >= back) total = total + UNITS[32*(n-back) +: 32];
                units_through[32*n +: 32] = total;
            end
        end
    endfunction

    function [32*LAYERS-1:0] first_sources(input [32*LAYERS-1:0] previous_layer);
        integer n;
        for (n = 0; n < LAYERS; n = n + 1)
            first_sources[32*n +: 32] = n == 0 || READS_ALL[32*n] ? 0 : previous_layer[32*n +: 32];
    endfunction

    localparam [32*LAYERS-1:0] LAST_UNIT    = units_through(0, -1);
    localparam [32*LAYERS-1:0] LAST_SOURCE  = units_through(1, INPUTS - 1);
    localparam [32*LAYERS-1:0] FIRST_SOURCE = first_sources(units_through(2, INPUTS));

    // Per layer: the row of weights after its last.
    function [32*LAYERS-1:0] end_rows(input integer lanes);
        integer n, total;
        begin
            total = 0;
            for (n = 0; n < LAYERS; n = n + 1) begin
                total = total + (UNITS[32*n +: 32] + lanes - 1) / lanes
                              * (LAST_SOURCE[32*n +: 32] - FIRST_SOURCE[32*n +: 32] + 1);
                end_rows[32*n +: 32] = total;
            end
        end
    endfunction

    localparam [32*LAYERS-1:0] END_ROW = end_rows(LANES);

    localparam integer HIDDEN      = LAYERS - 1;
    localparam integer ALL_UNITS   = LAST_UNIT[32*HIDDEN +: 32] + 1;
    localparam integer VALUES      = LAST_SOURCE[32*HIDDEN +: 32] + 1;
    localparam integer ROW_BITS    = larger($clog2(END_ROW[32*HIDDEN +: 32]), 1);
    localparam integer NUMBER_BITS = $clog2(INPUTS + ALL_UNITS);
    localparam integer WEIGHT_WORD = widest(WEIGHT_BITS, LAYERS);
    localparam integer BIAS_WORD   = widest(BIAS_BITS, LAYERS);
    localparam integer VALUE_BITS  = larger(IN_BITS, widest(OUT_BITS, HIDDEN));
    localparam [31:0]  FIRST_HIDDEN = INPUTS;

    // ---- Control. A drained unit takes three steps: add the bias, activate, pass on. ----

    wire fetch, first, drain, last_layer;
    wire [15:0] layer;
    wire [ROW_BITS-1:0] row;
    wire [NUMBER_BITS-1:0] source, unit;
    reg adding, activating, passing;
    reg [NUMBER_BITS-1:0] passed_unit;

    stuckat_sequencer #(
        .LAYERS(LAYERS), .LANES(LANES), .FIRST_SOURCE(FIRST_SOURCE), .LAST_SOURCE(LAST_SOURCE),
        .LAST_UNIT(LAST_UNIT), .ROW_BITS(ROW_BITS), .INDEX_BITS(NUMBER_BITS)
    ) sequencer (
        .clk(clk), .rst(rst), .in_valid(s_axis_tvalid), .in_ready(s_axis_tready),
        .draining(adding || activating || m_axis_tvalid), .layer(layer), .last_layer(last_layer),
        .fetch(fetch), .first(first), .row(row), .source(source), .drain(drain), .unit(unit)
    );

    wire next_valid = (activating && last_layer) || (m_axis_tvalid && !m_axis_tready);

    always @(posedge clk) begin
        adding        <= !rst && drain;
        activating    <= !rst && adding;
        passing       <= !rst && activating;
        m_axis_tvalid <= !rst && next_valid;
    end

    // ---- Multiply and accumulate ----

    wire [LANES*WEIGHT_WORD-1:0] weights;
    wire [1:0] weight_flags, bias_flags;
    wire [VALUE_BITS-1:0] recalled;
    wire [ACC_BITS-1:0] products, passed;
    wire [VALUE_BITS-1:0] input_value = {{(VALUE_BITS - IN_BITS){s_axis_tdata[IN_BITS-1]}}, s_axis_tdata};
    reg [VALUE_BITS-1:0] streamed;
    reg use_streamed, multiply, multiply_first;

    always @(posedge clk) begin
        use_streamed   <= s_axis_tready;
        multiply       <= fetch;
        multiply_first <= first;
        if (s_axis_tready) streamed <= input_value;
    end

    stuckat_store #(
        .PART(4'd0), .LAYERS(LAYERS), .LAYER_BITS(WEIGHT_BITS), .BITS(WEIGHT_WORD), .LANES(LANES),
        .CODE(CODE), .END_ROW(END_ROW), .ROW_BITS(ROW_BITS), .SLOTS(SLOTS),
        .FILE(WEIGHT_FILE), .EXTRA_FILE(WEIGHT_EXTRA_FILE)
    ) weight_store (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .rd_en(fetch), .rd_row(row), .rd_layer(layer), .rd_data(weights), .rd_flags(weight_flags)
    );

    stuckat_memory #(.BITS(VALUE_BITS), .DEPTH(VALUES), .ROW_BITS(NUMBER_BITS)) value_memory (
        .clk(clk), .wr_en(s_axis_tready ? fetch : passing && !last_layer), .wr_lane(16'd0),
        .wr_row(s_axis_tready ? source : passed_unit + FIRST_HIDDEN[NUMBER_BITS-1:0]),
        .wr_data(s_axis_tready ? input_value : passed[VALUE_BITS-1:0]),
        .rd_en(fetch && !s_axis_tready), .rd_row(source), .rd_data(recalled)
    );

    stuckat_mac_array #(
        .LANES(LANES), .WEIGHT_BITS(WEIGHT_WORD), .VALUE_BITS(VALUE_BITS), .ACC_BITS(ACC_BITS)
    ) macs (
        .clk(clk), .valid(multiply), .first(multiply_first), .weights(weights),
        .value(use_streamed ? streamed : recalled), .shift(adding), .head(products)
    );

    // ---- Add the bias ----

    wire [BIAS_WORD-1:0] bias;
    reg [ACC_BITS-1:0] sum, acc;

    stuckat_store #(
        .PART(4'd1), .LAYERS(LAYERS), .LAYER_BITS(BIAS_BITS), .BITS(BIAS_WORD), .LANES(1),
        .CODE(CODE), .END_ROW(units_through(0, 0)), .ROW_BITS(NUMBER_BITS), .SLOTS(SLOTS),
        .FILE(BIAS_FILE), .EXTRA_FILE(BIAS_EXTRA_FILE)
    ) bias_store (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .rd_en(drain), .rd_row(unit), .rd_layer(layer), .rd_data(bias), .rd_flags(bias_flags)
    );

    // Each layer shifts by a constant, which costs a multiplexer and no barrel shifter.
    function [ACC_BITS-1:0] aligned(input [ACC_BITS-1:0] word, input [15:0] k);
        integer n;
        begin
            aligned = word << BIAS_SHIFT[31:0];
            for (n = 1; n < LAYERS; n = n + 1)
                if (k == n[15:0]) aligned = word << BIAS_SHIFT[32*n +: 32];
        end
    endfunction

    always @(posedge clk) begin
        if (adding) sum <= products + aligned({{(ACC_BITS - BIAS_WORD){bias[BIAS_WORD-1]}}, bias}, layer);
        if (activating) begin
            acc         <= sum;
            passed_unit <= m_axis_tlast ? {NUMBER_BITS{1'b0}} : passed_unit + 1'b1;
        end else if (s_axis_tready) passed_unit <= LAST_UNIT[32*HIDDEN +: NUMBER_BITS];
    end

    // ---- Activate, and pass on through the node saboteur ----

    wire [VALUE_BITS-1:0] activated;

    generate
        if (HIDDEN > 0) begin : g_hidden
            stuckat_activation #(
                .LAYERS(HIDDEN), .ACC_BITS(ACC_BITS), .VALUE_BITS(VALUE_BITS),
                .OUT_BITS(OUT_BITS[32*HIDDEN-1:0]), .SHIFT(OUT_SHIFT[32*HIDDEN-1:0]),
                .RELU(RELU[32*HIDDEN-1:0]), .INDEX_BITS(INDEX_BITS[32*HIDDEN-1:0]),
                .TABLE_BASE(TABLE_BASE[32*HIDDEN-1:0]), .ROUNDING(ROUNDING), .WRAP(WRAP),
                .TABLE_DEPTH(TABLE_DEPTH), .TABLE_FILE(TABLE_FILE)
            ) activation (
                .clk(clk), .valid(activating && !last_layer), .layer(layer), .acc(sum), .result(activated)
            );
        end else begin : g_no_hidden
            assign activated = {VALUE_BITS{1'b0}};
        end
    endgenerate

    wire cfg_write, any_write, cfg_negate, arm, disarm;
    wire [7:0] slot;
    wire [15:0] cfg_layer, cfg_lane;
    wire [23:0] cfg_row;
    wire [63:0] cfg_clear, level;

    stuckat_command #(.PART(4'd2)) fields (
        .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .write(cfg_write),
        .any_write(any_write), .arm(arm), .negate(cfg_negate),
        .disarm(disarm), .slot(slot), .layer(cfg_layer), .lane(cfg_lane), .row(cfg_row),
        .clear(cfg_clear), .data(level)
    );

    stuckat_saboteur #(.BITS(ACC_BITS), .ROW_BITS(NUMBER_BITS), .SLOTS(SLOTS)) node_saboteur (
        .clk(clk), .disarm(rst || disarm), .arm(arm), .arm_slot(slot), .arm_row(cfg_row[NUMBER_BITS-1:0]),
        .arm_lane(16'd0), .arm_clear({ACC_BITS{1'b1}}), .arm_flip(level[ACC_BITS-1:0]), .arm_negate(1'b0),
        .row(passed_unit), .read(passed),
        .stored(last_layer ? acc : {{(ACC_BITS - VALUE_BITS){activated[VALUE_BITS-1]}}, activated})
    );

    wire [1:0] next_flags = CODE == 0 || rst || (m_axis_tvalid && m_axis_tready && m_axis_tlast) ? 2'b00
                          : m_axis_flags | (multiply ? weight_flags : 2'b00) | (adding ? bias_flags : 2'b00);

    always @(posedge clk) m_axis_flags <= next_flags;

    assign m_axis_tdata = passed;
    assign m_axis_tlast = passed_unit == LAST_UNIT[32*HIDDEN +: NUMBER_BITS];
    assign trace_valid  = passing;
    assign trace_acc    = last_layer ? passed : acc;
    assign trace_value  = passed;

    wire unused = &{1'b0, cfg_write, any_write, cfg_negate, cfg_layer, cfg_lane, cfg_row, cfg_clear, level};
endmodule

`default_nettype wire
