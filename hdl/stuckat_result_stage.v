// The last stage of a core. Every unit passes the node saboteur into `result`: a hidden unit as its output, and one
// of the last layer as its accumulator. That waits in `acc` until the result before it has been taken.
// Latency: 1 cycle. Python twin: stuckat.spec.sites.values.NodeSite.
`default_nettype none

module stuckat_result_stage #(
    parameter integer UNITS         = 2,   // of all layers
    parameter integer UNIT_BITS     = 3,   // width of a unit's number
    parameter integer ACC_BITS      = 40,  // of an accumulator
    parameter integer RESULT_BITS   = 40,  // holds any accumulator and any hidden output
    parameter integer EXTRA_LATENCY = 0,   // of the hidden layers' stuckat_activation
    parameter integer SLOTS         = 2    // of the node saboteur
) (
    input  wire                   clk,
    input  wire                   rst,             // with the next three, for the saboteur alone
    input  wire                   cfg_valid,
    input  wire [207:0]           cfg_command,
    input  wire [7:0]             cfg_copy,
    input  wire                   restart,
    input  wire                   add_last_layer,  // `acc` is about to be that of a unit of the last layer
    input  wire [ACC_BITS-1:0]    acc,
    input  wire                   activated,       // `hidden_output` is valid
    input  wire [RESULT_BITS-1:0] hidden_output,
    input  wire [1:0]             new_flags,
    output reg  [1:0]             flags,           // all that were raised since the restart
    output reg  [UNIT_BITS-1:0]   units_done,      // that have reached `result`
    output reg  [RESULT_BITS-1:0] result,          // this and the rest: as in stuckat_core
    output reg                    result_valid,
    output reg                    result_last,
    input  wire                   taken,
    output reg                    trace_valid,
    output reg  [ACC_BITS-1:0]    trace_acc
);
    localparam [3:0]  PART_NODES = 2;
    localparam [31:0] LAST_UNIT = UNITS - 1;

    wire [RESULT_BITS-1:0] wide_acc = {{(RESULT_BITS - ACC_BITS){acc[ACC_BITS-1]}}, acc};
    wire [RESULT_BITS-1:0] node;
    wire [ACC_BITS-1:0] hidden_acc;

    stuckat_mask_saboteur #(
        .PART(PART_NODES), .BITS(RESULT_BITS), .ROW_BITS(UNIT_BITS), .SLOTS(SLOTS), .WHOLE_WORDS(1)
    ) saboteur (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(units_done), .fault_free(activated ? hidden_output : wide_acc), .faulty(node)
    );

    // For the trace alone
    stuckat_delay #(.BITS(ACC_BITS), .CYCLES(2 + EXTRA_LATENCY)) acc_delay (.clk(clk), .early(acc), .late(hidden_acc));

    reg acc_waiting;
    wire acc_leaves = acc_waiting && !result_valid;
    wire load       = activated || acc_leaves;

    wire next_waiting = add_last_layer || (acc_waiting && !acc_leaves);
    wire next_valid   = acc_leaves || (result_valid && !taken);
    wire [1:0] next_flags = flags | new_flags;
    wire [4:0] next_state = restart ? 5'd0 : {next_waiting, next_valid, load, next_flags};

    always @(posedge clk) begin
        {acc_waiting, result_valid, trace_valid, flags} <= next_state;
        if (restart) units_done <= 0;
        else if (load) units_done <= units_done + 1'b1;
        if (load) begin
            result      <= node;
            result_last <= units_done == LAST_UNIT[UNIT_BITS-1:0];
            trace_acc   <= activated ? hidden_acc : node[ACC_BITS-1:0];
        end
    end
endmodule

`default_nettype wire
