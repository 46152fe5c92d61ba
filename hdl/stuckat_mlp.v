// A fixed-point MLP: COPIES unchanged cores, the combiner of their last accumulators, the last
// activation and the decision. A pattern enters as INPUTS beats and leaves as a beat per output.
// A per-layer parameter has 32 bits for each layer, layer 0 lowest.
// docs/hardware.md gives the ports, commands and latency.
// Python twin: stuckat.golden.model.run_design.
`default_nettype none

module stuckat_mlp #(
    parameter integer         LAYERS        = 1,
    parameter integer         INPUTS        = 4,
    parameter integer         IN_BITS       = 16,  // width of an input
    parameter integer         ACC_BITS      = 40,  // holds any accumulator, and any sum of the copies'
    parameter integer         LANES         = 2,   // multipliers in each copy
    parameter integer         SLOTS         = 2,   // faults that each saboteur holds; 0 removes them
    parameter integer         COPIES        = 1,
    parameter integer         VOTE          = 0,   // 0 sum the copies, 1 take their median
    parameter integer         ROUNDING      = 1,   // 0 floor, 1 half up, 2 half even
    parameter integer         WRAP          = 0,   // 0 saturate, 1 wrap
    parameter integer         DECISION      = 2,   // 0 none, 1 sign, 2 argmax
    parameter integer         DECISION_BITS = 1,   // holds any output's index
    parameter [32*LAYERS-1:0] UNITS         = 2,   // per layer: its units
    parameter [32*LAYERS-1:0] READS_ALL     = 0,   // per layer: 1 to read the inputs and all earlier layers
    parameter [32*LAYERS-1:0] WEIGHT_BITS   = 16,  // per layer: width of a weight
    parameter [32*LAYERS-1:0] BIAS_BITS     = 16,  // per layer: width of a bias
    parameter [32*LAYERS-1:0] CODE          = 0,   // per layer, signed: -1 SECDED, or top bits to triplicate
    parameter [32*LAYERS-1:0] BIAS_SHIFT    = 12,  // per layer: left shift from bias to accumulator
    parameter [32*LAYERS-1:0] OUT_BITS      = 16,  // per layer: width of an output
    parameter [32*LAYERS-1:0] OUT_SHIFT     = 12,  // per layer, signed: right shift to the output or bin
    parameter [32*LAYERS-1:0] RELU          = 0,   // per layer: 1 for relu
    parameter [32*LAYERS-1:0] INDEX_BITS    = 0,   // per layer: log2 of its table's entries; 0 for none
    parameter [32*LAYERS-1:0] TABLE_BASE    = 0,   // per hidden layer: its table's first row
    parameter integer         TABLE_DEPTH   = 0,   // rows of the hidden layers' tables together
    parameter                 WEIGHT_FILE   = "",  // $readmemh images; "" for none
    parameter                 BIAS_FILE     = "",
    parameter                 WEIGHT_EXTRA_FILE = "",  // check bits, as stuckat_store lays them out
    parameter                 BIAS_EXTRA_FILE   = "",
    parameter                 TABLE_FILE    = "",
    parameter                 OUTPUT_FILE   = ""   // the last layer's table
) (
    input  wire                                clk,
    input  wire                                rst,
    input  wire                                cfg_valid,
    input  wire [207:0]                        cfg_command,
    input  wire [IN_BITS-1:0]                  s_axis_tdata,
    input  wire                                s_axis_tvalid,
    output wire                                s_axis_tready,
    output wire [OUT_BITS[32*LAYERS-1-:32]-1:0] m_axis_tdata,
    output reg                                 m_axis_tvalid,
    input  wire                                m_axis_tready,
    output reg                                 m_axis_tlast,
    output reg  [ACC_BITS-1:0]                 m_axis_acc,
    output wire [DECISION_BITS-1:0]            m_axis_decision,
    output reg  [COPIES-1:0]                   m_axis_disagree,
    output reg  [1:0]                          m_axis_flags,    // with tlast: {uncorrectable, corrected}
    output wire                                trace_valid,
    output wire [128*COPIES-1:0]               trace_data       // per copy {value, accumulator}, 64 bits each
);
    localparam LAST = 32 * (LAYERS - 1);
    localparam integer LAST_BITS  = OUT_BITS[LAST +: 32];
    localparam integer LAST_INDEX = INDEX_BITS[LAST +: 32];

    generate
        if (ACC_BITS > 63 || COPIES > 63) begin : g_bad
            stuckat_error_ACC_BITS_and_COPIES_must_be_at_most_63 refuse ();
        end
    endgenerate

    // The copies run in step. Their handshakes are voted too, so none of them is the master.
    function majority(input [COPIES-1:0] votes);
        integer n;
        reg [5:0] count;
        begin
            count = 6'd0;
            for (n = 0; n < COPIES; n = n + 1) count = count + {5'd0, votes[n]};
            majority = {26'd0, count} > COPIES / 2;
        end
    endfunction

    wire [COPIES-1:0] readies, valids, lasts, traces, corrected, uncorrectable;
    wire [COPIES*ACC_BITS-1:0] accs;
    reg busy, start;

    genvar c;
    generate
        for (c = 0; c < COPIES; c = c + 1) begin : g_copy
            localparam [7:0] COPY = c;
            wire [ACC_BITS-1:0] acc, value, result;

            // Synthesis may merge equal registers across the copies unless their hierarchy is kept.
            (* keep_hierarchy = "yes" *)
            stuckat_core #(
                .LAYERS(LAYERS), .INPUTS(INPUTS), .IN_BITS(IN_BITS), .ACC_BITS(ACC_BITS), .LANES(LANES),
                .SLOTS(SLOTS), .ROUNDING(ROUNDING), .WRAP(WRAP), .UNITS(UNITS), .READS_ALL(READS_ALL),
                .WEIGHT_BITS(WEIGHT_BITS), .BIAS_BITS(BIAS_BITS), .BIAS_SHIFT(BIAS_SHIFT),
                .OUT_BITS(OUT_BITS), .OUT_SHIFT(OUT_SHIFT), .RELU(RELU), .INDEX_BITS(INDEX_BITS),
                .TABLE_BASE(TABLE_BASE), .TABLE_DEPTH(TABLE_DEPTH), .CODE(CODE),
                .WEIGHT_EXTRA_FILE(WEIGHT_EXTRA_FILE), .BIAS_EXTRA_FILE(BIAS_EXTRA_FILE),
                .WEIGHT_FILE(WEIGHT_FILE), .BIAS_FILE(BIAS_FILE), .TABLE_FILE(TABLE_FILE)
            ) core (
                .clk(clk), .rst(rst),
                .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(COPY),
                .s_axis_tdata(s_axis_tdata), .s_axis_tvalid(s_axis_tvalid), .s_axis_tready(readies[c]),
                .m_axis_tdata(result), .m_axis_tvalid(valids[c]), .m_axis_tready(!busy),
                .m_axis_tlast(lasts[c]), .m_axis_flags({uncorrectable[c], corrected[c]}),
                .trace_valid(traces[c]), .trace_acc(acc), .trace_value(value)
            );

            assign accs[c*ACC_BITS +: ACC_BITS] = result;
            assign trace_data[128*c +: 128] = {{(64 - ACC_BITS){value[ACC_BITS-1]}}, value,
                                               {(64 - ACC_BITS){acc[ACC_BITS-1]}}, acc};
        end
    endgenerate

    assign s_axis_tready = majority(readies);
    assign trace_valid   = majority(traces);

    wire [ACC_BITS-1:0] combined, mean;
    wire [COPIES-1:0] disagree;
    wire take = majority(valids) && !busy;
    wire sent = m_axis_tvalid && m_axis_tready;
    wire divided;
    wire next_busy  = take || (busy && !sent);
    wire next_valid = divided || (m_axis_tvalid && !sent);

    always @(posedge clk) begin
        start         <= !rst && take;
        busy          <= !rst && next_busy;
        m_axis_tvalid <= !rst && next_valid;
        if (take) begin
            m_axis_acc      <= combined;
            m_axis_disagree <= disagree;
            m_axis_tlast    <= majority(lasts);
            m_axis_flags    <= &lasts ? {|uncorrectable, |corrected} : 2'b00;
        end
    end

    stuckat_combine #(.COPIES(COPIES), .VOTE(VOTE), .BITS(ACC_BITS)) combine (
        .values(accs), .combined(combined), .disagree(disagree)
    );

    stuckat_divide #(.BITS(ACC_BITS), .DIVISOR(VOTE != 0 ? 1 : COPIES)) divide (
        .clk(clk), .rst(rst), .start(start), .value(m_axis_acc), .done(divided), .quotient(mean)
    );

    stuckat_activation #(
        .LAYERS(1), .ACC_BITS(ACC_BITS), .VALUE_BITS(LAST_BITS), .OUT_BITS(OUT_BITS[LAST +: 32]),
        .SHIFT(OUT_SHIFT[LAST +: 32]), .RELU(RELU[LAST +: 32]), .INDEX_BITS(INDEX_BITS[LAST +: 32]),
        .TABLE_BASE(32'd0), .ROUNDING(ROUNDING), .WRAP(WRAP),
        .TABLE_DEPTH(LAST_INDEX == 0 ? 0 : 1 << LAST_INDEX), .TABLE_FILE(OUTPUT_FILE)
    ) activation (.clk(clk), .valid(divided), .layer(16'd0), .acc(mean), .result(m_axis_tdata));

    stuckat_decide #(.BITS(ACC_BITS), .INDEX_BITS(DECISION_BITS), .DECISION(DECISION)) decide (
        .clk(clk), .rst(rst), .valid(start), .last(m_axis_tlast), .acc(m_axis_acc), .decision(m_axis_decision)
    );
endmodule

`default_nettype wire
